#!/usr/bin/env bats
# pcap-agg --live.

load support
load agg

phases() {
    stream phases.pcs <<'END'
40 main;early {"time": 500000000}
20 main;late {"time": 1500000000}
10 main;late {"time": 2100000000}
END
}

@test "off a terminal, each interval has a report of its own samples" {
    phases
    pcap-agg --live --format=json phases.pcs >out.jsonl
    assert_equal "$(wc -l <out.jsonl)" 3
    assert_equal "$(jq -c '[.from / 1e9, (.events[0].rows[] | .symbol, .samples)]' out.jsonl)" \
        '[0,"early",40]
[1,"late",20]
[2,"late",10]'
    run -0 pcap-agg --interval=2 --sort=symbol --format=csv phases.pcs
    assert_equal "$(cut -d, -f2,6,7 <<<"$output")" "samples,symbol,from
40,early,0
20,late,0
10,late,2000000000"
    run -0 pcap-agg --live phases.pcs
    assert_contains "$output" "--- 1.000 s to 2.000 s ---"
    assert_lacks "$output" $'\e'
}

@test "a report appears while the program still runs" {
    start sh -c 'pcap-rec -q -- sh -c "until test -e stop || ! test -e out; do sleep 0.05; done" |
        pcap-agg --interval=0.2 >out'
    await grep -qs '0.000 s to 0.200 s' out
    touch stop
    wait "$!"
}

@test "on a terminal, old samples fade and the report fits" {
    need_command script
    phases
    NO_COLOR=1 on_terminal 'pcap-agg --interval=2 --sort=symbol phases.pcs' >screen
    assert_equal "$(grep -c $'\e\[H' screen)" 2
    assert_equal "$(awk '/early/ { print $2 }' screen | xargs)" "40 28"

    seq -f "1 main;%g_$(printf 'long%.0s' {1..30})" 50 | stream wide.pcs
    on_terminal 'pcap-agg --live -g wide.pcs' | sed $'s/\e\[[0-9;]*[A-Za-z]//g' >screen
    (($(wc -l <screen) == 11 && $(wc -L <screen) < 60))
}

# Writes a recording in which every 10 ms has a new process with a new stack.
churn() {
    awk -v count="$1" 'BEGIN { for (i = 1; i <= count; i++) {
        task = sprintf("\"time\":%.0f,\"pid\":%d", i * 1e7, i + 1)
        printf "{\"type\":\"sample\",%s,\"comm\":\"p%d\",\"event\":\"cpu-clock\",\"stack\":", task, i
        printf "[{\"symbol\":\"f%d\"},{\"symbol\":\"g%d\"}]}\n{\"type\":\"exit\",%s}\n", i, i, task
    } }' | pcap-cat --format=pcs -o "$1.pcs"
}

@test "memory is the same after ten times as many new processes and stacks" {
    need_plain_build
    need_command script
    churn 10000
    churn 100000
    for count in 10000 100000; do
        /usr/bin/time -f %M -o piped.$count pcap-agg --live -g $count.pcs >/dev/null
        on_terminal "/usr/bin/time -f %M -o drawn.$count pcap-agg --live -g $count.pcs" >/dev/null
    done
    head piped.* drawn.*
    (($(<piped.100000) * 10 <= $(<piped.10000) * 12))
    (($(<drawn.100000) * 10 <= $(<drawn.10000) * 12))
}
