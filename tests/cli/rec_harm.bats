#!/usr/bin/env bats
# What works alone works when recorded, and what the recorder cannot see, it says.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; the scripts are expanded by their own shell

load support

# same_when_recorded [WRAPPER...]: runs script.sh alone and in a pipeline, and compares what it did.
same_when_recorded() {
    "$@" setsid -w bash -c 'bash script.sh >alone.txt 2>&1; echo "exit $?" >>alone.txt' || true
    "$@" setsid -w bash -c 'trap : QUIT USR1 USR2 ALRM RTMIN HUP
        pcap-rec -q -- bash -c "exec bash script.sh >recorded.txt 2>&1" | pcap-sym -q -o r.pcs
        echo "exit ${PIPESTATUS[0]}" >>recorded.txt'
    assert_equal "$(<recorded.txt)" "$(<alone.txt)"
    assert_contains "$(<recorded.txt)" "finished"
    pcap-cat -q --check r.pcs
}

spinner() {
    echo 'int main(void) { for (volatile int i = 0; i < 60000000; i++); }' | gcc -O1 -g -xc - -o spin
}

@test "a script builds, runs and deletes programs on a small disk, and unmounts it" {
    need_root
    spinner
    head -c 3000000 /dev/zero >>spin
    cat >script.sh <<'END'
set -e
mkdir -p disk && mount -t tmpfs -o size=7m none disk
for i in 1 2 3 4 5; do cp spin disk/spin$i && disk/spin$i && rm disk/spin$i && echo ran $i; done
cp spin disk/last && disk/last
# The disk is busy while a tool copies the program, which both have done once its samples are out.
while [[ -e r.pcs ]] && ! pcap-cat r.pcs 2>&- | grep -q 'comm=last .*stack="\?main'; do
    ((SECONDS < 30)) && sleep 0.05 || exit
done
umount disk && echo finished
END
    same_when_recorded unshare -m
    pcap-agg --sort=comm,symbol --format=json r.pcs >out.json
    assert_json out.json '[.events[0].rows[] | select(.symbol == "main")] | length > 0'
}

@test "a deleted program is closed once it has ended, and keeps its names" {
    spinner
    cat >script.sh <<'END'
is_open() { ls -l /proc/$PPID/fd 2>&1 | grep -q /spin; }
./spin
until is_open; do ((SECONDS < 20)) || exit 1; done
rm spin
while is_open; do ((SECONDS < 20)) || exit 2; done
END
    [[ $(stat -c %d .) == "$(stat -c %d /)" ]] || skip "needs a folder on the root file system"
    pcap-rec -q -o r.pcs -- bash script.sh
    assert_contains "$(pcap-agg --sort=symbol r.pcs)" main
}

@test "a script signals its own process group, and goes on" {
    cat >script.sh <<'END'
for signal in USR1 USR2 ALRM RTMIN; do
    trap "echo got $signal" $signal && kill -$signal 0
done
trap '' QUIT && kill -QUIT 0
sleep 0.7 && echo finished && exit 7
END
    same_when_recorded bash -c 'exec env --default-signal=QUIT "${@:1:4}" "trap : QUIT USR1 USR2 ALRM RTMIN; $5"' -
    run -7 setsid -w pcap-rec -q -o r.pcs -- bash -c 'trap : HUP; kill -HUP 0; ./none 2>&-; sleep 0.2; exit 7'
}

@test "the signal may come from a process that has ended by the time it is taken" {
    cat >script.sh <<'END'
trap '' TERM
kill -STOP $PPID && (kill -TERM 0) && kill -CONT $PPID
sleep 0.4 && ./spin && exit 7
END
    spinner
    run -7 setsid -w pcap-rec -q -o r.pcs -- bash script.sh
    assert_contains "$(pcap-agg --sort=comm r.pcs)" spin
}

@test "a pipe or a lock that a script closes is closed" {
    cat >script.sh <<'END'
exec 0<&- 1>&- 9>&-
until [[ -e writer && -e reader ]] && flock -n lock true; do ((SECONDS < 20)) || exit 1; done
END
    { yes || : >writer; } | { flock 9 && exec pcap-rec -q -o r.pcs -- bash script.sh; } 9>lock |
        { cat && : >reader; }
    assert_equal "${PIPESTATUS[1]}" 0
}

@test "processes that a command leaves running are noted" {
    run -0 pcap-rec -o r.pcs -- sh -c 'sleep 20 >&- 2>&- 3>&- & echo $! >pid; sleep 0 & wait $!'
    kill "$(<pid)"
    assert_contains "$output" "left 1 process running"
    assert_contains "$output" "--subtree=$(<pid)"
    run -0 pcap-rec -o r.pcs -- sh -c 'sleep 0 & wait'
    [[ $output != *running* ]]
}

@test "time in threads that are too short to sample is reported, in every stage" {
    compile short_threads.c
    run -0 --separate-stderr pcap-rec -q -F 99 -o r.pcs -- ./short_threads
    assert_contains "$stderr" "is in no sample; most likely it was in threads or processes that ended"
    pcap-agg --format=pcs -o reduced.pcs r.pcs
    assert_contains "$(pcap-agg reduced.pcs)" "of CPU time is in no sample"
    pcap-agg --format=json r.pcs >out.json
    assert_json out.json '.unsampled + .events[0].weight >= 0.25e9'
    spinner
    pcap-rec -q -- ./spin | pcap-agg --format=json >out.json
    assert_json out.json '.unsampled == null'
}

@test "time after a set-user-ID exec is reported" {
    need_root
    [[ $(findmnt -no OPTIONS -T .) != *nosuid* ]] || skip "needs a folder that allows set-user-ID"
    spinner
    chown 65533 spin && chmod 4755 spin
    run -0 --separate-stderr unprivileged pcap-rec -q -o r.pcs -- sh -c './spin; ./spin; ./spin; ./spin; ./spin; ./spin'
    assert_contains "$stderr" "most likely a set-user-ID program"
    compile traced/lives.c
    chown 65533 lives && chmod 4755 lives
    run -0 --separate-stderr unprivileged pcap-rec -q -o r.pcs -- sh -c './lives compute-50-ms; :'
    assert_contains "$stderr" "most likely a set-user-ID program"
}

@test "an event that is named twice counts once" {
    run -0 --separate-stderr pcap-rec -e page-faults -e '{page-faults,minor-faults}' -c 1 -o r.pcs -- true
    assert_contains "$stderr" "page-faults is named twice"
    pcap-agg --format=json r.pcs >out.json
    assert_json out.json '.events | length == 2 and .[0].samples < 1.2 * .[1].samples'
}

@test "reducing does not get round the refusal of wall time" {
    sample='{"type": "sample", "pid": 1, "period": 1000, "event": '
    printf '%s\n' "$sample\"cpu-clock\"}" | pcap-cat --format=pcs -o running.pcs
    printf '%s\n' "$sample"{'"cpu-clock"','"off-cpu"'}'}' | pcap-cat --format=pcs -o both.pcs
    pcap-agg --format=pcs running.pcs both.pcs | pcap-agg --format=pcs -o reduced.pcs
    run -2 pcap-agg --event=wall reduced.pcs
    assert_contains "$output" "1 of the 2 recordings has no off-cpu event"
}

@test "DWARF that cannot be read is named" {
    spinner
    pcap-rec -q -o r.pcs -- ./spin
    cp spin whole
    for section in info abbrev line; do
        objcopy --dump-section .debug_$section=bytes whole
        tr '\000-\377' '\377' <bytes >damaged
        objcopy --update-section .debug_$section=damaged whole spin
        run -0 --separate-stderr pcap-sym -o named.pcs r.pcs
        assert_contains "$stderr" "its DWARF is damaged"
    done
}
