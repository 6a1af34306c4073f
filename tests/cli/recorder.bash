# shellcheck shell=bash
# What the recorder's tests share.

setup_file() {
    cd "$SUITE/bin" && compile rec_target.c && compile rec_sharing.c
}

AS_USER=()

# From here on, `target` and `record` run as nobody, as does a command behind "${AS_USER[@]}".
drop_privileges() {
    ((EUID != 0)) || AS_USER=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
}

# target WHAT COUNT: starts rec_target and waits until it is ready. Sets TARGET to its pid, and
# COUNTED to an event that happens at each write of its counter.
# shellcheck disable=SC2034
target() {
    rm -f ready
    start "${AS_USER[@]}" rec_target "$@" >printed
    TARGET=$!
    await test -s ready
    COUNTED=mem:$(<ready):w
}

# record ARGUMENT...: starts the recorder, writing out.pcs, and waits until it records.
# shellcheck disable=SC2034
record() {
    start "${AS_USER[@]}" env --default-signal=INT pcap-rec -o out.pcs "$@" 2>said
    RECORDER=$!
    await test -s out.pcs
}

# ends_with STATUS PID: waits for a background job.
ends_with() {
    local status=0
    wait "$2" || status=$?
    assert_equal "$status" "$1"
}

has_samples() {
    [[ $(pcap-cat --format=jsonl out.pcs 2>/dev/null | grep -c '"type":"sample"') -ge $1 ]]
}

# report KEYS: writes report.json from out.pcs.
report() {
    pcap-sym -q out.pcs | pcap-agg -q --sort="$1" --format=json >report.json
}

# Writes records.json, an array, from out.pcs.
records() {
    pcap-cat --format=jsonl out.pcs | jq -s . >records.json
}

is_in_state() {
    [[ $(ps -o state= -p "$2") == "$1" ]]
}

is_gone() {
    ! kill -0 "$1" 2>/dev/null || is_in_state Z "$1"
}

# in_namespace SCRIPT: runs it in a new PID namespace, which ends with it.
in_namespace() {
    timeout 100 unshare --pid --fork --mount-proc --kill-child bash -o pipefail -ec "$1"
}

need_namespaces() {
    need_root
    unshare --pid --fork --mount-proc true || skip "needs PID namespaces"
}
