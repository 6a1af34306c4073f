#!/usr/bin/env bats
# The ptrace sampler: what it records, and that the program cannot tell.
# shellcheck disable=SC2016,SC2154

load support
load recorder

setup_file() {
    cd "$SUITE/bin" && compile rec_denied.c && compile traced/calls.c && compile traced/lives.c &&
        compile traced/shares.c && compile traced/entries.c
}

# Runs a command as in a default container: as nobody, and with perf_event_open failing with EPERM.
contained() {
    unprivileged rec_denied 1 "$@"
}

# behaves PROGRAM CASE...: each case checks itself, and must pass both untraced and traced.
behaves() {
    local name
    for name in "${@:2}"; do
        start unprivileged "$1" "$name"
        contained pcap-rec -q -F 5000 -o out.pcs -- "$1" "$name" || fail "$name fails when traced"
        wait $! || fail "$name fails untraced"
    done
}

is_untraced() {
    ! grep -q '^TracerPid:.[1-9]' /proc/"$1"/task/*/status
}

# record_from_afar KIND [WRAPPER...]: records `entries`, with the tracer on another CPU.
record_from_afar() {
    local cpus
    read -ra cpus < <(python3 -c 'import os; print(*os.sched_getaffinity(0))')
    ((${#cpus[@]} > 1)) || skip "needs two CPUs"
    rm -f go out.pcs
    start taskset -c "${cpus[0]}" entries "$1" >truth
    local program=$!
    start taskset -c "${cpus[1]}" "${@:2}" pcap-rec -q --sampler=ptrace -o out.pcs -p "$program" 2>said
    RECORDER=$!
    await grep -q '^TracerPid:.[1-9]' "/proc/$program/status"
    touch go
    ends_with 0 "$RECORDER"
}

@test "in a container, the README's pipeline finds the demo's false sharing" {
    (($(nproc) > 1)) || skip "needs two CPUs"
    compile ../../examples/false_sharing.c
    contained bash -o pipefail -c 'pcap-rec -- ./false_sharing | pcap-sym | tee out.pcs |
        pcap-agg --sort=dcacheline --format=json' >report.json 2>said
    assert_contains "$(<said)" "sampling with ptrace"
    assert_json report.json '.events[0].findings[0] | .sharing == "false-sharing" and
        ([.accesses[].field] | unique) == ["struct stats.hits", "struct stats.misses"]'
    records
    assert_json records.json 'any(.key == "sampler" and .value == "ptrace") and any(.type == "hit")'
}

@test "the recording says that a sleeping thread had no breakpoints" {
    compile rec_sharing.c
    contained pcap-rec -q --watch -o out.pcs -- ./rec_sharing rare 0.3
    records
    assert_json records.json 'any(.key == "breakpoints" and .value == "partial")'
}

@test "functions weigh what their clocks and perf events say, and the gate sees a change" {
    contained pcap-rec -q -o out.pcs -- shares 100 >clocks.json
    report symbol
    jq -s '.[0] as $clocks | .[1].events[0].rows | map({(.symbol): .weight}) | add | . as $weights
           | $clocks | with_entries(.value = $weights[.key] / .value)' clocks.json report.json >ratios.json
    assert_json ratios.json 'length == 3 and all(. > 0.7 and . < 1.3)'
    report callchain
    assert_json report.json '.events[0].rows | map(.callchain | select(.[-1] == "in_main")) |
        length > 0 and all(.[0] == "_start")'

    pcap-sym -q -o base.pcs out.pcs
    contained pcap-rec -q -- shares 400 2>/dev/null | pcap-sym -q -o new.pcs
    run -1 pcap-agg --diff=base.pcs --fail-above=10 new.pcs
    assert_contains "${lines[0]}" in_main
    unprivileged pcap-rec -q --sampler=perf -- shares 100 2>/dev/null | pcap-sym -q -o perf.pcs
    run -0 pcap-agg --diff=perf.pcs --fail-above=15 base.pcs
}

@test "frequent system calls and page faults weigh what the program's own clock says" {
    local kind
    for kind in calls faults; do
        record_from_afar $kind
        report dso
        assert_json report.json ".events[0] | 100 * ([.rows[] | select(.dso == \"[kernel.kallsyms]\")
            .weight] | add // 0) / .weight - $(<truth) | fabs < 15"
    done
}

@test "a thread is sampled right after a long sleep, but not where a stop has left it" {
    contained pcap-rec -q -o out.pcs -- lives wake-seldom
    report callchain
    assert_json report.json '[.events[0].rows[] | select(.callchain | index("wake_seldom")).samples] |
        add >= 5'
    contained pcap-rec -q -o out.pcs -- lives take-alarms
    report symbol
    assert_json report.json '.events[0] |
        ([.rows[] | select(.symbol == "ignore").weight] | add // 0) < 0.2 * .weight'
}

@test "where the tracer cannot use the program's CPU, every stage doubts the kernel's time" {
    compile rec_denied.c -DDENIED=SYS_sched_setaffinity
    record_from_afar calls ./rec_denied 1
    assert_contains "$(<said)" "may belong to the code before them"
    pcap-agg --format=pcs -o reduced.pcs out.pcs
    assert_contains "$(pcap-agg reduced.pcs)" "of CPU time was found in system calls"
    assert_contains "$(pcap-agg --format=markdown out.pcs)" "of CPU time was found in system calls"
    report dso
    assert_json report.json '.doubtful > 0 and .doubtful <= .events[0].weight'
}

@test "deep stacks are whole from the first sample, and the red zone is read" {
    compile deep_stacks.c
    contained pcap-rec -q -m 32M -o out.pcs -- ./deep_stacks >depths # room for all, however late it reads
    pcap-sym -q --no-inline out.pcs | pcap-agg --sort=callchain --format=json >report.json
    local name depth
    while read -r name depth; do
        assert_json report.json ".events[0].rows | map(.callchain | select(.[-1] == \"$name\")) |
            length > 0 and all(.[0] == \"_start\" and length == $depth)"
    done <depths
    assert_equal "$(wc -l <depths)" 4

    compile red_zone.c -O0
    contained pcap-rec -q -F 3000 -- ./red_zone 100 | pcap-sym -q >out.pcs
    assert_equal "$(pcap-cat --format=csv --fields=symbol,field out.pcs |
        sed -n 's/^walk,\([a-z]*s\)\[[0-9]*\]/\1/p' | sort -u)" $'lefts.left\nrights.right'
}

@test "a set-user-ID program has its privileges, and a warning says that it is not sampled" {
    need_root
    install -o 1 -m 4755 "$SUITE/bin/lives" raised
    [[ $(KEPT=yes unprivileged ./raised user) == "1 yes" ]] || skip "needs set-user-ID programs"
    KEPT=yes run -0 --separate-stderr unprivileged pcap-rec --sampler=ptrace -o out.pcs -- ./raised user
    assert_equal "$output" "1 yes"
    assert_contains "$stderr" "raised gains privileges"
}

@test "waits end as they would untraced" {
    behaves calls brief-waits ignored-signals one-ignored-signal handled-signals \
        signal-after-handler stopped-pgetevents beside-a-busy-thread
}

@test "large transfers are not cut short" {
    behaves calls large-reads large-writes broken-pipe
}

@test "signals and job control are as they would be untraced" {
    behaves lives signals main-thread job-control blocked-traps
    run -7 contained pcap-rec -q -o out.pcs -- lives exit-7
    run -138 contained pcap-rec -q -o out.pcs -- sh -c 'kill -USR1 $$'
}

@test "vfork, thread churn and an exec from a thread are followed" {
    behaves lives vfork exec-from-a-thread churn
    records
    assert_json records.json 'map(select(.type == "fork" and (.synthesized | not))) | length == 303'
}

@test "a recorder that is killed leaves the program running, untraced" {
    local program
    start rec_denied 1 pcap-rec -q --watch -o out.pcs -- sh -c 'lives until-told; exit'
    RECORDER=$!
    await test -e ready
    program=$(pgrep -P "$(pgrep -x -P "$RECORDER" sh)")
    STARTED+=("$program")
    run ! is_untraced "$program"
    kill -KILL "$RECORDER"
    await is_untraced "$program"
    touch enough
    await test -e finished
}

@test "a recorder that is stopped does not hold the program up" {
    start rec_denied 1 pcap-rec -q -o out.pcs -- lives until-told
    RECORDER=$!
    await test -e ready
    kill -STOP "$RECORDER"
    await is_in_state T "$RECORDER"
    touch enough
    await test -e finished
    kill -CONT "$RECORDER"
    ends_with 0 "$RECORDER"
}

@test "no sample stands for the time in which the tracer was stopped" {
    local tracer
    start rec_denied 1 pcap-rec -q --no-watch -o out.pcs -- lives until-told
    RECORDER=$!
    await test -e ready
    tracer=$(pgrep -x -P "$RECORDER" pcap-tracer)
    kill -STOP "$tracer"
    sleep 0.4
    kill -CONT "$tracer"
    sleep 0.1
    touch enough
    ends_with 0 "$RECORDER"
    records
    assert_json records.json 'map(select(.type == "sample").period) | length > 0 and max < 150e6'
}

@test "attaching must be asked for, and leaves the program as it was" {
    start lives until-told
    local program=$!
    await test -e ready
    run -2 rec_denied 1 pcap-rec -o out.pcs -p "$program"
    assert_contains "$output" "attach with --sampler=ptrace"
    rec_denied 1 pcap-rec -q --sampler=ptrace --watch --duration=0.2 -o out.pcs -p "$program"
    report tid,symbol
    assert_json report.json '.events[0].rows | map(select(.symbol | endswith("until_told"))) | length == 2'
    await is_untraced "$program"
    touch enough
    ends_with 0 "$program"
}

@test "letting go does not end a wait that ignored signals keep waking" {
    start calls until-told
    local program=$!
    await test -e ready
    for _ in 1 2 3 4 5; do
        pcap-rec -q --sampler=ptrace --duration=0.05 -o /dev/null -p "$program"
        await is_untraced "$program"
    done
    touch enough
    ends_with 0 "$program"
}

@test "a program that traces its children is left them" {
    compile traced/debugger.c
    behaves ./debugger trace-me attach 2>said
    assert_contains "$(<said)" "was left to another tracer"
}

@test "what ptrace cannot do is refused, and with ptrace denied too, both cures are named" {
    run -125 pcap-rec --sampler=ptrace --off-cpu -o out.pcs -- touch ran
    assert_contains "$output" "does not work with --off-cpu"
    run -125 contained pcap-rec -e page-faults -o out.pcs -- touch ran
    assert_contains "$output" "ptrace cannot stand in with an event other than"
    run -0 contained pcap-rec --list
    assert_contains "$output" --sampler=ptrace
    run -125 pcap-rec --sampler=strace -o out.pcs -- touch ran
    compile rec_denied.c -DDENIED=SYS_ptrace
    ASAN_OPTIONS+=:detect_leaks=0 # LeakSanitizer needs ptrace too
    run -125 contained ./rec_denied 1 pcap-rec -o out.pcs -- touch ran
    assert_contains "$output" CAP_PERFMON
    assert_contains "$output" CAP_SYS_PTRACE
    [[ ! -e ran && ! -e out.pcs ]]
}
