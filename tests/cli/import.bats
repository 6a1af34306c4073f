#!/usr/bin/env bats
# pcap-rec --import, on files that perf_data.py builds byte by byte.
# shellcheck disable=SC2154 # bats sets $stderr

load support

made() {
    "$ROOT/tests/cli/perf_data.py" "$@"
}

# samples CASE FILTER: imports the case, and prints what jq makes of each sample, on one line.
samples() {
    made "$1" >perf.data
    pcap-rec --import=perf.data 2>notes | pcap-cat -q --format=jsonl |
        jq -c "select(.type == \"sample\") | $2" | paste -sd' '
}

# totals FILE: each event's name, samples and period.
totals() {
    pcap-agg -q --format=json "$1" | jq -r '.events[] | "\(.name) \(.samples) \(.period)"'
}

@test "an Arm SPE trace is named and skipped, and the samples around it are kept" {
    assert_equal "$(samples arm_spe .time)" "9 11"
    assert_contains "$(<notes)" "skipped 192 bytes of Arm SPE trace"
}

@test "an Arm64 stack is unwound on any machine, without signatures and tags, and none is decoded" {
    mkdir -p made/up
    clang --target=aarch64-linux-gnu -march=armv8.3-a -fuse-ld=lld -nostdlib -static \
        -Wl,--image-base=0x400000,--no-rosegment -o made/up/app "$ROOT/tests/programs/arm64_frames.s"
    made arm_stack "$(llvm-nm made/up/app | sed -n 's/ T _start//p')" >perf.data
    pcap-rec --import=perf.data --symfs=. 2>notes | pcap-sym -q --symfs=. >arm.pcs
    pcap-cat --format=jsonl arm.pcs | jq -s 'map(select(.type == "sample"))' >samples.json
    assert_json samples.json '(.[0] | [.stack[].symbol, .stack_end, .no_address]) ==
        ["leaf", "outer", "_start", "whole", "unsupported"] and .[1].addr == "0x7f0000000008"'

    local why='data addresses are decoded only on x86-64' file
    assert_contains "$(<notes)" "$why"
    pcap-agg --sort=symbol_daddr --format=pcs -o reduced.pcs arm.pcs
    for file in arm.pcs reduced.pcs; do
        assert_contains "$(pcap-agg --sort=symbol_daddr $file | tr -s '\n ' ' ')" "$why"
    done
    run -2 pcap-agg --fail-on-false-sharing arm.pcs
    assert_contains "$output" "cannot judge: $why"
}

@test "no all-clear is given for a machine whose cache lines are longer than 128 bytes" {
    local size
    for size in 128 256; do
        { echo '{"type":"info","key":"cacheline_size","value":"'$size'"}'
          seq -f '{"type":"sample","pid":1,"tid":1,"ip":"0x1","addr":"0x5000","time":%g}' 200
        } | pcap-cat --format=pcs >$size.pcs
    done
    pcap-agg --fail-on-false-sharing 128.pcs
    run -2 pcap-agg --fail-on-false-sharing 256.pcs
    assert_contains "$output" "cannot judge: the machine's cache lines have 256 bytes"
}

@test "WEIGHT_STRUCT gives the latency alone, and the line its HITMs" {
    assert_equal "$(samples weight_struct '[.weight, .addr, .op]')" \
        '[40,"0x5000","load"] [60,"0x5008","load"]'
    pcap-rec -q --import=perf.data | pcap-agg --sort=dcacheline --format=json >report.json
    assert_json report.json '.events[0].rows | map([.weight, .hitm]) == [[100, 2]]'
}

@test "deferred callchains join their samples by thread and cookie, in time order" {
    assert_equal "$(samples deferred '[.time, (.stack[1:][] | .dso + "+" + .offset)]')" \
        '[9,"lib.so+0x20","app+0x40"] [10,"lib.so+0x30"] [11,"lib.so+0x20","app+0x40"] [12] [15]'
}

@test "a group read gives a sample for each counter that moved, counted per thread" {
    assert_equal "$(samples group_read '[.event, .tid, .period]')" \
        "[0,100,100] [1,100,10] [0,101,50] [1,101,5] [0,100,200]"
}

@test "branch stacks with a hardware index and counters leave later fields in place" {
    assert_equal \
        "$(samples branch_counters '[.weight, (.branches[] | [.from.dso, .to.dso, .mispredicted])]')" \
        '[77,["app","lib.so",true],["lib.so","app",null]]'
}

@test "newer attrs, fields, records and features are passed over" {
    assert_equal "$(samples future .period)" "1000 1000"
    assert_contains "$(<notes)" "skipped 2 records of an unknown type"
}

@test "unnamed events get perf's names, and never share one" {
    made hybrid | pcap-rec -q --import=- -o out.pcs
    assert_equal "$(totals out.pcs | cut -d' ' -f1 | paste -sd' ')" \
        "cpu_core/cycles/HG cpu_atom/cycles/HG instructions:HG instructions:HG#4"
}

@test "records are sorted without round marks" {
    assert_equal "$(samples unordered '[.time, .dso]')" '[9,"app"] [29,"later"]'
}

@test "a large ring's samples wait for the other rings" {
    made large_ring | pcap-rec -q --import=- | pcap-agg --sort=dso --format=json >report.json
    assert_json report.json '.events[0].rows | map([.dso, .samples]) == [["late", 140000]]'
}

@test "without times, the file's order holds" {
    assert_equal "$(samples timeless '[.comm, .period]')" '["parent",1000]'
}

@test "perf's closing total of lost samples is not counted twice" {
    made loss | pcap-rec -q --import=- | pcap-agg -q --format=json >report.json
    assert_json report.json '.lost == 12 and .complete'
}

@test "perf's own off-CPU samples give the waiting thread, its wait and its stack" {
    assert_equal "$(samples bpf_off_cpu '[.tid, .comm, .period, .stack[].dso]')" \
        '[100,"app",5000,"lib.so","app"]'
}

@test "samples that name no event are kept, with a note" {
    assert_equal "$(samples no_ids .event)" 0
    assert_contains "$(<notes)" "do not say which event"
}

@test "a pipe's tracing data names its tracepoints and their fields" {
    assert_equal "$(samples tracepoint .state)" '"disk"'
    pcap-rec -q --import=- -o out.pcs <perf.data
    assert_equal "$(totals out.pcs)" "sched:sched_switch 1 1000"
}

@test "records straddle compressed records of both kinds" {
    assert_equal "$(samples compressed .time)" "$(seq -s' ' 9 58)"
}

@test "records that cannot be read are gaps, and the others count" {
    made bad_records >perf.data
    run -3 pcap-rec --import=perf.data -o out.pcs
    assert_contains "$output" "damaged"
    run -3 pcap-agg --format=json -o report.json out.pcs
    assert_json report.json '(.complete | not) and .events[0].samples == 2'
}

@test "a cut anywhere gives exit 3 and the samples before it" {
    made plain >whole.data
    local size first_sample=512 sample_size=48 survivors
    for ((size = 4; size < $(stat -c%s whole.data); size += 53)); do
        head -c "$size" whole.data >cut.data
        run -3 pcap-rec --import=cut.data -o out.pcs
        assert_contains "$output" "truncated"
        survivors=$((size < first_sample ? 0 : (size - first_sample) / sample_size))
        assert_contains "$output" "pcap-rec: $((survivors < 5 ? survivors : 5)) sample"
    done
    made compressed | head -c -20 >cut.data
    run -3 pcap-rec --import=cut.data -o out.pcs
}

@test "other input is named, and the output file is left alone" {
    made big_endian >big-endian
    made plain >packed && gzip packed && mv packed.gz gzip
    made plain | pcap-rec -q --import=- -o pcs
    echo "some text that is long enough" >"not a perf.data"
    touch empty
    mkdir threads
    echo precious >out
    for name in big-endian gzip pcs "not a perf.data" empty threads "No such file"; do
        run -2 pcap-rec --import="$name" -o out
        assert_contains "${output#*"$name: "}" "$name"
    done
    assert_equal "$(<out)" precious
}

@test "a file gives the same stream by name, through a pipe and on standard input" {
    made group_read >perf.data
    pcap-rec -q --import=perf.data -o named.pcs
    made group_read | pcap-rec -q --import=- -o piped.pcs
    pcap-rec -q --import=- -o redirected.pcs <perf.data
    cmp named.pcs piped.pcs
    cmp named.pcs redirected.pcs
}

@test "memory is bounded where nothing marks a round" {
    need_plain_build
    made endless 300 | /usr/bin/time -f %M -o peak pcap-rec -q --import=- -o out.pcs
    assert_equal "$(totals out.pcs)" "cycles:HG 76800 76800000"
    (($(<peak) < 128 * 1024)) || fail "it took $(<peak) KiB"
}

@test "a full LBR is marked as cut, at the depth that the CPU has" {
    for depth in 16:2 32:0 0:1; do
        made lbr "${depth%:*}" >perf.data
        run -0 pcap-rec --import=perf.data -o out.pcs
        assert_contains "$output" "${depth#*:} cut stack"
    done
}
