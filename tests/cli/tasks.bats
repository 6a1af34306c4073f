#!/usr/bin/env bats
# Whose memory and whose samples: the task model, through the recorder.

load support

# hot_lines KIND: the thread counts of the lines that hold the program's work.
hot_lines() {
    unprivileged pcap-rec -q -- ./two_processes "$1" | pcap-sym -q |
        pcap-agg -q --sort=dcacheline --format=json |
        jq -c '[.events[0].rows[] | select(.line and .percent > 15).threads]'
}

@test "shared memory is one line, wherever two processes map it" {
    compile two_processes.c
    for kind in file memfd sysv anonymous; do
        assert_equal "$kind $(hot_lines "$kind")" "$kind [2]"
    done
}

@test "one address in two processes' private memory is two lines" {
    compile two_processes.c
    for kind in data private-file private-anonymous; do
        assert_equal "$kind $(hot_lines "$kind")" "$kind [1,1]"
    done
}

@test "each short process is sampled under its own program" {
    cp /bin/true one
    cp /bin/true two
    pcap-rec -q -F 5000 -o r.pcs -- sh -c "for i in \$(seq 300); do ./one; ./two; done"
    pcap-agg --sort=comm,dso --format=json r.pcs >report.json
    assert_json report.json '.lost == 0 and (.events[0].rows | all(.dso) and any(.comm == "two")
        and all(select(.dso == "one" or .dso == "two") | .dso == .comm))'
}
