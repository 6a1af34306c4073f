#!/usr/bin/env bats
# pcap-rec --off-cpu and pcap-inject on running programs, which time their own waits.

load support

# report FILE [OPTION...]: writes report.json.
report() {
    pcap-inject -q "$1" | pcap-sym -q | pcap-agg --format=json "${@:2}" >report.json
}

# Each function in truth.json must have its time in waits.pcs, within PERCENT.
assert_waits_within() {
    report waits.pcs --event=off-cpu --sort=callchain
    jq --slurpfile truth truth.json '.events[0].rows as $rows | $truth[0] | with_entries(
        .key as $name | .value = ([$rows[] | select(.callchain | index($name) and
                                   (index("move_to") | not)).period] | add // 0) / .value)' \
        report.json >ratios.json
    assert_json ratios.json "length == 4 and all(. - 1 | fabs < $1 / 100)"
}

need_tracefs() {
    need_root
    with_tracefs true 2>/dev/null || skip "needs to mount tracefs"
}

with_tracefs() {
    unshare --mount sh -c 'mountpoint -q /sys/kernel/tracing ||
        mount -t tracefs nodev /sys/kernel/tracing && exec "$@"' - "$@"
}

@test "timer, mutex, pipe and endless waits have their functions and times" {
    need_root
    compile waits.c
    pcap-rec -q --off-cpu -o waits.pcs -- ./waits known >truth.json
    assert_waits_within 10

    pcap-inject -q waits.pcs | pcap-sym -q >one.pcs
    pcap-sym -q waits.pcs | pcap-inject -q >other.pcs
    pcap-inject -q one.pcs >twice.pcs
    local file
    for file in one other twice; do
        pcap-agg --sort=tid,state,srcline,callchain --format=csv $file.pcs >$file.csv
    done
    assert_contains "$(<one.csv)" wait_for_pipe
    cmp one.csv other.csv
    cmp one.csv twice.csv
}

@test "without privileges, long waits get their stacks from /proc" {
    (($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid=2"
    compile waits.c
    unprivileged pcap-rec --off-cpu -o waits.pcs -- ./waits known >truth.json 2>notes
    assert_contains "$(<notes)" "unprivileged --off-cpu"
    assert_waits_within 20
    assert_json report.json 'any(.events[0].rows[]; .callchain == ["[unknown stack]"])'
}

is_deadlocked() {
    [[ $(cat "/proc/$1"/task/*/wchan) =~ (futex.*){3} ]] && sleep 0.05
}

@test "attaching to a deadlock shows every thread's stack for the whole time" {
    local level pid
    for level in -O2 -O0; do
        compile waits.c $level
        start ./waits deadlock
        pid=$!
        await is_deadlocked $pid
        pcap-rec -q --off-cpu -p $pid --duration=0.5 -o waits.pcs
        kill $pid
        report waits.pcs --event=off-cpu --sort=comm,state,callchain
        assert_json report.json '.events[0].rows |
            all(.period >= 0.49e9 and .period < 2e9 and .state == "sleeping") and
            (map([.comm, .callchain[0], (.callchain[] | select(test("^(dead)?lock|^main")))]
                 | .[1] |= test("clone|_start")) | sort) ==
            [["backwards", true, "lock_backwards", "lock_both"],
             ["forwards", true, "lock_forwards", "lock_both"], ["main", true, "main", "deadlock"]]'
    done
}

wall_time_is_life() {
    pcap-rec -q --off-cpu -o waits.pcs -- ./waits contend
    pcap-cat --format=jsonl waits.pcs | jq -s '
        map(select((.type == "fork" or .type == "exit") and .pid != .tid)) | group_by(.tid) |
        map({key: "\(.[0].tid)", value: (.[1].time - .[0].time)}) | from_entries' >lives.json
    report waits.pcs --event=wall --sort=tid
    jq --slurpfile lives lives.json \
        '[.events[0].rows[] | .period / ($lives[0]["\(.tid)"] // empty)]' report.json >ratios.json
    assert_json ratios.json 'length == 2 and all(. - 1 | fabs < 0.05)'
}

@test "running and waiting add up to a thread's life, and rivals are preempted" {
    compile waits.c
    # While a hypervisor holds the CPU, a running thread gets no timer samples.
    wall_time_is_life || wall_time_is_life || wall_time_is_life
    report waits.pcs --event=off-cpu --comm=spin --sort=state
    assert_json report.json '.events[0].rows[0] | .state == "preempted" and .period > 0.4e9'
}

@test "tracefs adds wakers, also in a PID namespace" {
    need_tracefs
    compile waits.c
    with_tracefs unshare -pf --mount-proc pcap-rec -q --off-cpu -o waits.pcs -- ./waits known >truth.json
    assert_waits_within 10
    report waits.pcs --event=off-cpu --sort=comm,state,waker
    assert_json report.json '[.events[0].rows[] | select(.state == "sleeping")] | reverse |
        INDEX(.comm) |
        .mutex.waker == "main in release_mutex" and .pipe.waker == "main in feed_pipe" and
        (.timer.waker // "[interrupt]") == "[interrupt]"'
}

@test "tracefs tells uninterruptible and stopped threads from sleeping ones" {
    need_tracefs
    compile waits.c
    with_tracefs pcap-rec -q --off-cpu -o waits.pcs -- ./waits states
    report waits.pcs --event=off-cpu --sort=state,callchain
    assert_json report.json '[.events[0].rows[] | select(.period > 0.09e9) |
        [.state, (.callchain[] | select(test("^wait_for_(vfork|continue)$|^usleep$")))]] |
        contains([["disk", "wait_for_vfork"], ["stopped", "wait_for_continue"],
                  ["sleeping", "usleep"]])'
}

@test "perf's sched_switch samples become waits, with and without switch records" {
    need_tracefs
    need_command perf
    compile waits.c
    with_tracefs perf record -q -N -B --call-graph=dwarf -e sched:sched_switch --switch-events \
        -o with.data -- ./waits known >truth.json
    pcap-rec -q --import=with.data -o waits.pcs
    assert_waits_within 10

    pcap-cat --format=jsonl waits.pcs | grep -v '"type":"switch"' | pcap-cat --format=pcs >bare.pcs
    mv bare.pcs waits.pcs
    assert_waits_within 10
}

@test "simpleperf's off-CPU recording gives stacks" {
    need_perfdata
    pcap-rec -q --import="$PERFDATA/perf_with_trace_offcpu_v2.data" -o waits.pcs
    report waits.pcs --event=off-cpu --sort=callchain
    assert_json report.json '.events[0] | .samples >= 90 and .period > 0 and
        (.rows[0].callchain | length > 3)'
}

@test "a thread that is stuck shows again after a loss has ended its wait" {
    need_root
    compile ../../bench/workloads/ping_pong.c
    pcap-rec -q --off-cpu -m 64K -o waits.pcs -- \
        sh -c 'sleep 30 & sleep 0.1; timeout 0.1 ./ping_pong; sleep 0.7; kill $!' >/dev/null
    report waits.pcs --event=off-cpu --comm=sleep --sort=pid
    assert_json report.json '.lost > 0 and (.events[0].rows | map(select(.period > 0.4e9)) | length) == 2'
}
