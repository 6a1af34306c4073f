// Nested inlined calls, a generic method, and enough of the standard library to be a real program.
use std::collections::{BTreeMap, HashMap};

struct Tally<T>(HashMap<T, usize>);

impl<T: std::hash::Hash + Ord + Clone> Tally<T> {
    #[inline(never)]
    fn ranked(&self) -> BTreeMap<usize, T> {
        self.0.iter().map(|(key, count)| (*count, key.clone())).collect()
    }
}

fn main() {
    let mut tally = Tally(HashMap::new());
    for word in std::env::args() {
        *tally.0.entry(word).or_insert(0) += 1;
    }
    println!("{:?}", tally.ranked());
}
