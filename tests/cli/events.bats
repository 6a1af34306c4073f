#!/usr/bin/env bats
# pcap-rec's events on the real kernel. Those that need a PMU are skipped without one.

load support

has_pmu() {
    perf stat -x, -e instructions true 2>&1 | grep -q '^[1-9][0-9]*,'
}

# need_listed NAME: the PMU must work, and offer this.
need_listed() {
    need_command perf
    has_pmu || skip "needs a hardware PMU"
    [[ $'\n'$(pcap-rec --list) == *$'\n'"$1 "* ]] || skip "needs a PMU that has $1"
}

# profile KEYS ARGUMENT...: records with the arguments into report.json.
profile() {
    compile event_target.c -no-pie
    pcap-rec -q "${@:2}" | pcap-sym -q | pcap-agg --sort="$1" --format=json >report.json
}

@test "--mem, -b, LBR and cycles are refused before the command runs, naming the alternative" {
    ! compgen -G '/sys/bus/event_source/devices/cpu*' >/dev/null || skip "needs a machine with no PMU"
    while read -r option instead; do
        run -125 pcap-rec "$option" -o out.pcs -- touch ran
        assert_contains "$output" "no hardware PMU"
        assert_contains "$output" "$instead"
        [[ ! -e ran && ! -e out.pcs ]]
    done <<'END'
--mem timer samples
-b --import
--call-graph=lbr --call-graph=dwarf
-ecycles cpu-clock
END
}

@test "several events at once: breakpoint hits and page faults have their addresses" {
    compile event_target.c -no-pie
    address=$(nm event_target | awk '$3 == "watched" { print "0x" $1 }')
    profile symbol_daddr --call-graph=none \
        -e "mem:$address/8:w/name=writes/u,faults/period=1/u" -- ./event_target
    assert_json report.json '.events[] | select(.name == "writes") |
                             (.rows | map([.symbol_daddr, .samples])) == [["watched+0x0", 25]]'
    assert_json report.json '[.events[] | select(.name == "faults/period=1/u").rows[] |
                              select(.symbol_daddr // "" | startswith("pages+"))] | length == 100'
}

@test "a tracepoint samples every hit" {
    need_root
    unshare -m mount -t tracefs nodev /sys/kernel/tracing || skip "needs tracefs"
    compile event_target.c
    unshare -m sh -c 'mount -t tracefs nodev /sys/kernel/tracing &&
                      pcap-rec -q -e "timer:hrtimer_start,sched:sched_process_ex*" -o out.pcs -- ./event_target'
    pcap-agg --format=json out.pcs >report.json
    assert_json report.json '.events | map({(.name): .samples}) | add |
                             .["timer:hrtimer_start"] >= 5 and .["sched:sched_process_exec"] == 1'
}

@test "what --list shows can be recorded, also without privileges" {
    unprivileged pcap-rec --list >list
    assert_contains "$(<list)" "cpu-clock"
    unprivileged pcap-rec -q -o out.pcs \
        -e "$(awk '$2 == "software" { print $1 }' list | paste -sd,)" -- true
}

@test "live hardware: counters find the hot function, and decode no address" {
    need_listed instructions
    profile symbol,dcacheline -e instructions:u -- ./event_target scatter
    assert_json report.json '[.events[].rows[]] | max_by(.samples).symbol == "scatter" and
                             all(.address == null)'
}

@test "live hardware: --mem gives addresses and data sources" {
    need_listed --mem
    profile symbol,op,dso_daddr --mem -- ./event_target scatter
    assert_json report.json 'any(.events[].rows[]; .symbol == "scatter" and .op and .dso_daddr)'
}

@test "live hardware: -b gives branches" {
    need_listed -b
    profile symbol_from,symbol_to -b -- ./event_target scatter
    assert_json report.json 'any(.events[].rows[]; .symbol_from == "scatter" and .symbol_to == "scatter")'
}

@test "live hardware: LBR gives call stacks" {
    need_listed --call-graph=lbr
    profile callchain --call-graph=lbr -- ./event_target scatter
    assert_json report.json 'any(.events[].rows[]; .callchain[-2:] == ["main", "scatter"])'
}
