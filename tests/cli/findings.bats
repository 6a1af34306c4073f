#!/usr/bin/env bats
# Findings, their weights and the blind spots, on written-out streams whose truth is known.
# shellcheck disable=SC2016

load support

# report RECORDS [OPTION...]: RECORDS is jq that yields them. Writes report.json and report.txt.
report() {
    jq -nc '
        def hex: if . < 16 then "0123456789abcdef"[.:. + 1] else (. / 16 | floor | hex) + (. % 16 | hex) end;
        def code($name; $line): {ip: "0x\(4096 + $line | hex)", stack: [{symbol: $name, srcline: "\($ENV.SOURCE // "app.c"):\($line)"}]};
        def data($address; $op): {addr: "0x\(65536 + $address | hex)", size: 8, op: $op};
        def on($ms; $thread): {time: ($ms * 1000000 + $thread * 20000 | round), pid: 7, tid: (8 + $thread), cpu: $thread, mode: "user"};
        def sample($ms; $thread): on($ms; $thread) + {type: "sample", event: 0, period: 1000000};
        def decoded($address; $op): data($address; $op) + {addr_origin: "decoded"};
        def hit($ms; $thread; $origin): on($ms + 0.5; $thread) + {type: "hit", addr_origin: $origin};
        def breakpoints: {type: "info", key: "breakpoints", value: "default"};
        {type: "event", id: 0, name: "cpu-clock", unit: "ns", rate: 1000, frequency: true},
        {type: "mmap2", pid: 7, start: "0x10000", len: "0x100000", prot: "rw-", path: "[heap]"},
        ('"$1"')' | pcap-cat --format=pcs -o in.pcs
    pcap-agg -q --sort=dcacheline --format=json "${@:2}" in.pcs | jq '.events[0]' >report.json
    pcap-agg -q --sort=dcacheline "${@:2}" in.pcs | tr -s '\n ' ' ' >report.txt
}

# Each of 200 lines has one sample of each thread, and every tenth has a burst of hits.
# The argument is jq for the offset that $thread uses at $ms.
thin_lines() {
    echo 'breakpoints, (range(200) as $ms
        | (range(2) as $thread | sample($ms; $thread) + code("work"; 10 + $thread)
            + decoded(($ms + 100 * $thread) % 200 * 64 + ('"$1"'); "update")),
          (select($ms % 10 == 9) | range(4) as $turn | ($turn % 2) as $thread
            | hit($ms + $turn / 20; $thread; "watch") + code("work"; 10 + $thread)
            + data($ms * 64 + ('"$1"'); "update")))'
}

@test "thin lines of one layout are one finding, and trip the gate together" {
    report "$(thin_lines '8 * $thread')"
    assert_json report.json '(.findings | length == 1) and (.findings[0]
        | .sharing == "false-sharing" and .lines == 200 and .percent == 100 and .threads == 2
          and ([.accesses[] | [.offset, .tid, .writes]] == [[0, 8, 240], [8, 9, 240]]))
        and all(.rows[]; .percent < 1) and .samples == 400'
    run -1 pcap-agg --fail-on-false-sharing=99 in.pcs
    assert_contains "$output" "(200 lines)"
}

@test "a line has the size that the recorded machine gives it" {
    local threads='(range(200) as $ms | range(2) as $thread
        | sample($ms; $thread) + code("work"; 10) + decoded(120 * $thread; "update"))'
    report "$threads"
    assert_json report.json '[.rows[].sharing] == ["private", "private"] and .findings == []'
    report '{type: "info", key: "cacheline_size", value: "128"}, '"$threads"
    assert_json report.json '[.rows[].threads] == [2] and (.findings[0] | .line_size == 128
        and .sharing == "false-sharing" and [.accesses[].offset] == [0, 120])'
    assert_contains "$(<report.txt)" '_Alignas(128)'
    assert_lacks "$(jq .findings[0].advice report.json)" 64
}

@test "thin lines whose bytes both threads use are no false sharing, though most lines alone look so" {
    report "$(thin_lines '8 * (($ms / 10 | floor) as $n | ($n + (if $n % 3 > 0 then $thread else 0 end)) % 2)')"
    assert_json report.json '[.findings[].sharing] == ["true-sharing"]'
}

@test "a finding is charged its part of the time at a lock that its stores explain" {
    # Every sample is at a private lock. Half of the stores before it go to one line.
    report 'breakpoints, (range(400) as $ms
        | (range(2) as $thread | sample($ms; $thread) + code("unlock"; 5) + {site: 1}
            + decoded(4096 * (1 + $thread); "update")),
          (select($ms % 10 == 9) | range(2) as $thread | hit($ms; $thread; "breakpoint")
            + code("work"; 20) + {site: 1}
            + data(if $ms % 20 == 9 then 8 * $thread else 16384 * (1 + $thread) end; "store")))'
    assert_json report.json '[.findings[] | [.sharing, .lines, (.percent | round), .weight == .indirect_weight]]
        == [["false-sharing", 1, 50, true]] and all(.rows[]; .sharing == "private")'
}

@test "a hit that does not tell its bytes is no evidence about them" {
    report 'range(200) as $ms | range(2) as $thread
        | (sample($ms; $thread) + code("work"; 10) + decoded(4 * $thread; "update") + {size: 4}),
          (select($ms % 5 == 0) | hit($ms; $thread; "watch") + code("work"; 11) + data(0; "load") | del(.size))'
    assert_json report.json '.findings[0] | .sharing == "false-sharing" and .false_percent == 100'
}

# One thread writes a line. The other spends its time at a load whose address is lost.
lost_loads='range(300) as $ms
    | sample($ms; 0) + code("write"; 10) + decoded(0; "update"),
      sample($ms; 1) + code("read"; 20) + {no_address: "overwritten"}'

@test "a hot instruction whose data was never seen forbids private, the all-clear and a pass" {
    report "$lost_loads"
    assert_json report.json 'all(.rows[]; .sharing != "private") and (.blind | test("read at app.c:20"))'
    assert_contains "$(<report.txt)" "Sharing may have been missed: 50% of the threads' time"
    assert_contains "$(<report.txt)" "pcap-rec --watch"
    [[ $(<report.txt) != *"No cache line"* ]]
    run -2 pcap-agg --fail-on-false-sharing in.pcs
}

@test "hits on that instruction lift the doubt, and a lone thread never has it" {
    report 'breakpoints, (range(300) as $ms
        | sample($ms; 0) + code("write"; 10) + decoded(0; "update"),
          sample($ms; 1) + code("read"; 20) + {no_address: "overwritten", site: 3},
          (select($ms % 50 == 9) | hit($ms; 1; "breakpoint") + code("read"; 19) + data(8192; "load") + {site: 3}))'
    assert_json report.json '.blind == null and any(.rows[]; .sharing == "private")'
    assert_contains "$(<report.txt)" "No cache line was seen to be contended."
    run -0 pcap-agg --fail-on-false-sharing in.pcs

    report "$lost_loads | .tid = 8"
    assert_json report.json '.blind == null and any(.rows[]; .sharing == "private")'
}

@test "neighbouring heap lines are a near miss only if another offset would join them" {
    neighbours() {
        report 'range(200) as $ms | range(2) as $thread
            | sample($ms; $thread) + code("work"; 10) + decoded(56 + $thread * '"$1"'; "update")'
    }
    neighbours 24
    assert_json report.json '.findings == [] and (.near_misses[0] | test("16 bytes apart, in work"))'
    run -0 pcap-agg --fail-on-false-sharing in.pcs
    neighbours 64
    assert_json report.json '.near_misses == []'
}

@test "interleaved elements are a finding even while the threads are out of step" {
    report 'range(400) as $ms | range(2) as $thread | sample($ms; $thread) + code("work"; 10)
        + decoded((($ms / 10 | floor) + 5 * $thread) * 64 + $ms % 4 * 16 + 8 * $thread; "update")'
    assert_json report.json '[.findings[] | [.sharing, .lines, .percent]] == [["false-sharing", 45, 100]]'
    # Here each thread writes every offset on some line.
    report 'range(400) as $ms | range(2) as $thread | sample($ms; $thread) + code("work"; 10)
        + decoded((($ms / 10 | floor) + 5 * $thread) * 64 + $ms % 8 * 8; "update")'
    assert_json report.json '.findings == []'
}

@test "the advice is in the program's language" {
    while IFS='|' read -r source says; do
        SOURCE=$source report 'range(200) as $ms | range(2) as $thread
            | sample($ms; $thread) + code("work"; 10) + decoded(8 * $thread; "update")'
        assert_contains "$(jq -r '.findings[0].advice' report.json)" "$says"
    done <<'END'
a.c|_Alignas(64) T value
a.c|aligned_alloc(64, size)
a.cpp|struct alignas(64)
a.rs|#[repr(align(64))]
a.go|_ [64]byte
END
}

@test "a library's lock is one row, under the program's function that took it" {
    report 'range(200) as $ms | range(2) as $thread | sample($ms; $thread)
        + decoded($ms % 3 * 8; "update") + {ip: "0x\(4096 + $ms % 3 | hex)", stack: [
            {symbol: "lock_\($ms % 3)", dso: "/lib/libc.so.6"},
            {symbol: "add_order", srcline: "shop.c:7", dso: "/bin/shop"}]}'
    assert_contains "$(<report.txt)" "function source 0-23 lock_0 8,9 400 400 add_order shop.c:7 Fix:"
}

@test "an all-clear says which threads had no breakpoints, and a line with no verdict gets none" {
    report '(breakpoints | .value = "partial"), (range(300) as $ms
        | sample($ms; 0) + decoded(0; "update"), sample($ms; 1) + decoded(64; "update"))'
    assert_contains "$(<report.txt)" "contended. But some threads had no breakpoints"
    report 'breakpoints, (range(3) as $ms | sample($ms; 0, 1) + decoded(0; "update"))'
    assert_contains "$(<report.txt)" "100% of cpu-clock is on lines that several threads use"
}
