# shellcheck shell=bash
# Streams written by hand, for the tests of pcap-agg.

# stream FILE [JSON]: each line of input is "COUNT main;f;g [JSON]", and gives COUNT samples of 1 ms
# with that stack. The JSON objects override members of all samples, or of that line's.
# A line that starts with a brace is a record as it stands.
stream() {
    jq -Rc --argjson all "${2:-null}" '
        if startswith("{") then fromjson else
            capture("^(?<count>[0-9]+) (?<stack>[^ ]+) ?(?<more>.*)") as $line
            | {type: "sample", event: "cpu-clock", pid: 7, comm: "app", dso: "/bin/app",
               period: 1000000} + $all + (if $line.more == "" then {} else $line.more | fromjson end)
            | .dso as $dso | del(.dso)
            | {stack: [$line.stack | split(";") | reverse[] | {symbol: ., dso: $dso}]} + .
            | . as $sample | range($line.count | tonumber) | $sample
        end' | pcap-cat --format=pcs -o "$1"
}

# contended FILE FIRST SECOND: two threads on two CPUs use the line at 0x1000 for 200 ms.
# FIRST and SECOND are JSON objects with the members of each thread's samples.
contended() {
    jq -nc --argjson threads "[$2, $3]" '
        {type: "event", id: 0, name: "cpu-clock", unit: "ns", rate: 1000, frequency: true},
        {type: "mmap2", pid: 7, start: "0x1000", len: "0x1000", prot: "rw-", path: "[heap]"},
        (range(200) as $ms | range(2) as $i
         | {type: "sample", event: 0, time: ($ms * 1000000 + $i), pid: 7, tid: (8 + $i), cpu: $i,
            period: 1000000, mode: "user", size: 8, op: "update", addr_origin: "decoded"}
           + $threads[$i])' | pcap-cat --format=pcs -o "$1"
}

# Sets HOSTILE to a JSON array of names that must stay text, and writes them to FILE.
hostile_names() {
    HOSTILE='["a,b", "say \"hi\"", "semi;colon", "two\nlines", "\u001b[31mred", "<script>&]]>",
              "bad\\xff", "=1+2", " @SUM(A1)", "-2", "+3", "tab\there", "\uffff", "\u202eevil"]'
    jq -c '.[] | {type: "sample", event: "cpu-clock", pid: 7, period: 1000, comm: .,
                  stack: [{symbol: ., dso: "/bin/app"}, {symbol: "main", dso: "/bin/app"}]}' \
        <<<"$HOSTILE" | pcap-cat --format=pcs -o "$1"
}

# on_terminal COMMAND: runs the shell command with a terminal of 60 by 12 for its output.
on_terminal() {
    TERM=xterm script -qec "stty cols 60 rows 12; $1" /dev/null </dev/null | tr -d '\r'
}
