#!/usr/bin/env bats
# The names that only the recorder can find, and the ones that it must not take.

load support

# report KEYS: aggregates r.pcs into report.json.
report() {
    pcap-sym -q r.pcs | pcap-agg -q --sort="$1" --format=json >report.json
}

# assert_share KEY PATTERN PERCENT: rows whose KEY matches hold at least that much together.
assert_share() {
    assert_json report.json "[.events[0].rows[] | select(.$1 // \"\" | test(\"$2\")).percent] | add >= $3"
}

assert_no_row() {
    assert_json report.json "all(.events[0].rows[]; .$1 // \"\" | test(\"$2\") | not)"
}

# compile_with_impostor [FLAG...]: `other` is `vanishing` under other names.
compile_with_impostor() {
    compile vanishing.c -DFIRST=impostor -DSECOND=impostor2 "$@"
    mv vanishing other
    compile vanishing.c "$@"
}

assert_vanishing_is_named() {
    report symbol,symbol_daddr
    assert_share symbol '^before$' 15
    assert_share symbol '^after$' 15
    assert_share symbol_daddr '^early_counts' 10
    assert_share symbol_daddr '^late_count' 10
}

# record_jit MODE [WRAPPER...]: the map is gone before any name is asked for.
record_jit() {
    local mode=$1
    shift
    compile jit.c
    pcap-rec -q -o r.pcs -- "$@" ./jit "$mode" >map.txt
    (($# > 0)) || rm -f "$(<map.txt)"
    report symbol
}

@test "a binary that is deleted while it runs keeps its functions and variables" {
    compile vanishing.c
    unprivileged pcap-rec -q -o r.pcs -- ./vanishing 'sleep 0.3; rm vanishing'
    assert_vanishing_is_named
}

@test "one that is replaced while it runs keeps its own names, with no build-id" {
    compile_with_impostor -Wl,--build-id=none
    pcap-rec -q -o r.pcs -- ./vanishing 'sleep 0.3; mv other vanishing'
    assert_vanishing_is_named
    assert_no_row symbol impostor
}

@test "one that was deleted before it ran is read through the process" {
    compile vanishing.c
    unprivileged pcap-rec -q -o r.pcs -- sh -c 'exec 7<vanishing; rm vanishing; exec /proc/self/fd/7'
    assert_vanishing_is_named
}

@test "one in another mount namespace is not mistaken for the file at its path" {
    need_root
    compile_with_impostor
    mkdir bin
    mv other bin/vanishing
    pcap-rec -q -o r.pcs -- unshare -m sh -c 'mount -t tmpfs none bin && mv vanishing bin/ && bin/vanishing'
    assert_vanishing_is_named
    assert_no_row symbol impostor
}

@test "one that is overwritten after the recording lends no names" {
    compile_with_impostor -Wl,--build-id=none
    pcap-rec -q -o r.pcs -- ./vanishing
    cp other vanishing
    report dso,symbol
    assert_share dso vanishing 50
    assert_no_row symbol 'impostor|before|after'
}

@test "an import names a binary only if it has not changed since it was mapped" {
    need_command perf
    compile_with_impostor
    cp vanishing kept
    perf record -q -N --no-bpf-event -o perf.data -- sh -c './kept; ./vanishing; cp other vanishing'
    pcap-rec -q --import=perf.data -o r.pcs
    report dso,symbol
    assert_share symbol '^before$' 10
    assert_share dso vanishing 25
    assert_no_row symbol impostor
}

@test "JIT code is named by the last entry for it" {
    record_jit early
    assert_share symbol '^int Hot.run' 60
}

@test "a JIT map that is written at exit names the samples before it" {
    record_jit exit
    assert_share symbol '^int Hot.run' 60
}

@test "JIT memory that is reused has each name in its time" {
    record_jit reuse
    assert_share symbol '^int Hot.run' 20
    assert_share symbol '^successor' 20
}

@test "JIT code that is named late has its name in every later live report" {
    record_jit late
    pcap-agg --interval=0.02 --sort=dso,symbol --format=json r.pcs | jq -s . >live.json
    assert_json live.json '[.[].events[0].rows[] | select(.dso == "[JIT]")][-1].symbol == "successor"'
}

@test "a container's JIT map is found under its inner pid, in a /tmp that goes with it" {
    need_root
    record_jit exit unshare -mpf sh -c 'mount -t tmpfs none /tmp && exec "$@"' -
    assert_equal "$(<map.txt)" /tmp/perf-1.map
    assert_share symbol '^int Hot.run' 60
}

@test "a JIT map that an earlier process left behind is not used" {
    need_root
    mkdir tmp
    echo '1000 7fffffffe000 stale' >tmp/perf-1.map
    record_jit never unshare -mpf sh -c 'mount --bind tmp /tmp && exec "$@"' -
    assert_no_row symbol stale
    report dso
    assert_share dso JIT 60
}

# assert_runtime_is_named PATTERN: the hot function is one row, with the runtime's map gone.
assert_runtime_is_named() {
    rm "/tmp/perf-$(pcap-cat --format=jsonl r.pcs | jq -s 'map(select(.exec))[0].pid').map"
    report dso,symbol
    assert_json report.json "[.events[0].rows[] | select(.symbol // \"\" | contains(\"$1\"))]
        | length == 1 and .[0].dso == \"[JIT]\" and .[0].percent > 5"
}

@test "Node's hot function is one row" {
    need_command node
    pcap-rec -q -o r.pcs -- node --perf-basic-prof "$ROOT/tests/programs/hot.js"
    assert_runtime_is_named '*spin'
}

@test "Java's hot method is one row" {
    need_command javac
    pcap-rec -q -o r.pcs -- java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit \
        -XX:TieredStopAtLevel=1 "$ROOT/tests/programs/Hot.java"
    assert_runtime_is_named Hot.spin
}

@test "the kernel and the vDSO are named without pcap-sym" {
    need_root
    grep -qv '^0000000000000000' /proc/kallsyms || skip "kernel addresses are hidden"
    pcap-rec -q -o r.pcs -- dd if=/dev/urandom of=/dev/null bs=1M count=60 status=none
    pcap-agg --sort=symbol --format=json r.pcs >report.json
    assert_share symbol 'chacha|random|copy' 50

    need_command python3
    pcap-rec -q -F 4000 -o r.pcs -- python3 -Sc $'import time\nfor _ in range(1000000): time.time()'
    pcap-agg --sort=dso,symbol --format=json r.pcs >report.json
    assert_json report.json '[.events[0].rows[] | select(.dso == "[vdso]")] | length > 0 and all(.symbol)'
}
