// Parsing, hashing, sorting and matching, as scripts do.
for (let round = 0; round < 12; round++) {
    const rows = Array.from({length: 40000}, (_, id) => ({id, name: `user${id * 7919 % 9999}`}));
    const text = JSON.stringify(rows.sort((a, b) => a.name.localeCompare(b.name)));
    const counts = new Map();
    for (const name of text.match(/user\d+/g))
        counts.set(name, (counts.get(name) || 0) + 1);
    if (JSON.parse(text).length < counts.size)
        process.exit(1);
}
