#!/usr/bin/env bats
# pcap-rec running a command: its status, its output, and every way that a recording ends.
# shellcheck disable=SC2016,SC2154

load support
load recorder

# A shell with a child, so that there is a grandchild to leave behind.
FAMILY='sleep 100 & echo $$ $! >family; wait'

assert_family_gone() {
    local shell child
    read -r shell child <family
    is_gone "$shell"
    is_gone "$child"
}

finds_contended_line() {
    "$@" bash -o pipefail -c 'pcap-rec -- rec_sharing neighbours 0.4 | pcap-sym |
        pcap-agg --sort=dcacheline --format=json' >report.json
    assert_json report.json '.events[0].rows |
        (.[0] | .dcacheline == "stats+0x0" and .percent > 80 and .threads == 2) and
        ([.[] | select(.dcacheline == "unrelated+0x0").percent] | add // 0) < 10'
}

@test "the contended line comes first, not the one that is loaded next" {
    finds_contended_line env
}

@test "the same without privileges" {
    finds_contended_line unprivileged
}

@test "the exit status is the command's, as timeout gives it" {
    run -0 pcap-rec -o out.pcs -- true
    run -7 pcap-rec -o out.pcs sh -c 'exit 7'
    run -7 env --ignore-signal=CHLD pcap-rec -o out.pcs -- sh -c 'exit 7'
    run -143 pcap-rec -o out.pcs -- sh -c 'kill $$'
    pcap-cat --check out.pcs
    run -125 pcap-rec --no-such-option -- true
    run -2 pcap-rec --no-such-option
}

@test "a recording that cannot start runs nothing and spares the file" {
    echo precious >out.pcs
    run -127 pcap-rec -o out.pcs -- ./missing
    assert_contains "$output" "cannot run ./missing"
    run -126 pcap-rec -o out.pcs -- ./out.pcs
    run -125 pcap-rec -o out.pcs -e no-such-event -- touch ran
    run -125 pcap-rec -o out.pcs -p 4194304 -- touch ran
    assert_contains "$output" "no such process: 4194304"
    run -125 pcap-rec -o no/such/folder -- touch ran
    assert_equal "$(<out.pcs)" precious
    [[ ! -e ran ]]
}

@test "options that contradict each other are refused" {
    for options in '-p 1 -a' '-F 9 -c 9' '--watch --no-data' --ldlat=3 --symfs=. '-C 3-1' -m3G \
        --call-graph=dwarf,65536 --call-graph=tree '--import=x -p 1' '--off-cpu -C 0'; do
        # shellcheck disable=SC2086
        run -2 pcap-rec -o out.pcs $options
        assert_contains "$output" "pcap-rec --help"
    done
}

@test "the command's output stays out of the stream, and only then is it moved" {
    echo in | pcap-rec -q -- cat >out.pcs 2>said
    assert_equal "$(<said)" in
    pcap-cat --check out.pcs
    assert_equal "$(pcap-rec -q -o out.pcs -- echo out)" out
    pcap-rec -o /dev/stdout -- echo out | pcap-cat --check
}

@test "with standard error closed, messages stay out of the stream" {
    pcap-rec -o out.pcs -- true 2>&-
    pcap-cat --check out.pcs
}

@test "the command inherits no descriptor, limit or signal setting of the recorder's" {
    local show='ls /proc/self/fd; ulimit -Sn; grep -E "^Sig(Blk|Ign)" /proc/self/status'
    ulimit -Sn 500
    assert_equal "$(pcap-rec -q -o out.pcs -- bash -c "$show")" "$(bash -c "$show")"
}

@test "the stream says how it was made, and the closing line agrees with it" {
    pcap-rec -o out.pcs -- rec_sharing neighbours 0.1 2>said
    records
    assert_json records.json 'map(select(.type == "info")) | from_entries |
        .command == "pcap-rec -o out.pcs -- rec_sharing neighbours 0.1" and .source == "live" and
        .kernel == "'"$(uname -r)"'" and .call_graph == "dwarf,32768" and
        (now - (.started | fromdate) | fabs) < 600'
    assert_json records.json 'map(.time // empty) | . == sort'
    assert_contains "$(<said)" "$(jq 'map(select(.type == "sample")) | length' records.json) samples, 0 lost"
}

@test "--duration ends the command and its children, even stopped ones" {
    record --duration=1 -- sh -c "$FAMILY"
    await test -s family
    # shellcheck disable=SC2046
    kill -STOP $(<family) || true
    ends_with 0 "$RECORDER"
    assert_family_gone
    pcap-cat --check out.pcs
}

@test "SIGTERM closes the stream and is passed on" {
    record -- sh -c "$FAMILY"
    await test -s family
    kill -TERM "$RECORDER"
    ends_with 143 "$RECORDER"
    assert_family_gone
    pcap-cat --check out.pcs
}

@test "Ctrl-C on a terminal reaches the command once, and the report still comes" {
    need_command script
    echo 'trap "echo INT >>signals" INT; echo >ready; sleep 100; sleep 0.1; exit 5' >patient
    local pipeline='pcap-rec -- sh patient | pcap-sym | pcap-agg --format=json >report.json'
    { await test -s ready && printf '\3' && await test -s statuses; } |
        SHELL=bash env --default-signal=INT \
            script -qec "trap : INT; $pipeline; echo \${PIPESTATUS[*]} >statuses" /dev/null
    assert_equal "$(<signals) $(<statuses)" "INT 5 0 0"
    assert_json report.json .complete
}

@test "a second signal ends a recorder whose command ignores the first" {
    record -- sh -c "trap '' INT TERM; $FAMILY"
    await test -s family
    kill -INT "$RECORDER"
    sleep 0.5
    kill -INT "$RECORDER"
    ends_with 130 "$RECORDER"
    await is_gone "$(cut -d' ' -f1 family)"
    await is_gone "$(cut -d' ' -f2 family)"
}

@test "after kill -9 the samples so far can be read, and the command is ended" {
    record -- sh -c 'echo $$ >pid; exec rec_target threads 0'
    await has_samples 20
    kill -KILL "$RECORDER"
    await is_gone "$(<pid)"
    run -3 pcap-agg --sort=comm --format=json -o report.json out.pcs
    assert_json report.json '.complete == false and .events[0].samples >= 20'
}

@test "a full disk ends the recording and the command" {
    run -125 pcap-rec -o /dev/full -- sh -c "$FAMILY"
    assert_contains "$output" "No space left"
    assert_family_gone
}

@test "a closed pipe ends them quietly" {
    run -125 bash -o pipefail -c 'pcap-rec -q -- sh -c "$0" | true' "$FAMILY"
    assert_equal "$output" ""
    assert_family_gone
}

@test "times are right in a time namespace" {
    need_root
    unshare --time --fork true || skip "needs time namespaces"
    unshare --time --fork --monotonic=100000 pcap-rec -o out.pcs -- rec_sharing neighbours 0.1
    records
    assert_json records.json 'map(select(.type == "sample").time) | min < max and max < 1e11'
}
