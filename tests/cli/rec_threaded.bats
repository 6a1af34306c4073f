#!/usr/bin/env bats
# pcap-rec --watch, which is also where all the recorder's threads have most to do with each other.
# shellcheck disable=SC2016

load support
load recorder

# The writer of rec_sharing was seen storing its 4 bytes at offset 44, and weighs nothing for it.
assert_writer_seen() {
    report dcacheline
    assert_json report.json '[.events[].name] == ["cpu-clock"] and (.events[0].rows[0] |
        .threads == 2 and
        any(.accesses[]; .offset == 44 and .size == 4 and .writes >= 5 and
                         .symbol == "write_seldom"))'
}

has_seen_writer() {
    (($(pcap-cat --format=jsonl out.pcs 2>/dev/null | grep watch | grep -c store) >= 5))
}

# watch_until_seen HOW [RECORDER'S OPTION...]
watch_until_seen() {
    record --watch "${@:2}" -- rec_sharing "$1" 100
    await has_seen_writer
    kill "$RECORDER"
    ends_with 143 "$RECORDER"
}

@test "--watch sees a rare writer beside a hot reader, also with --off-cpu" {
    watch_until_seen rare --off-cpu
    assert_writer_seen
}

@test "--watch follows shared memory to another address in another process" {
    watch_until_seen shared
    assert_writer_seen
}

@test "--watch works attached and without privileges" {
    unprivileged bash -c 'rec_sharing rare 100 & pcap-rec --watch -o out.pcs -p $! --duration=1.5
        kill $!'
    assert_writer_seen
}

@test "watchpoints disarm themselves, even if the recorder is stopped" {
    start rec_sharing neighbours 100
    record --watch -p $!
    await eval 'pcap-cat --format=jsonl out.pcs 2>/dev/null | grep -c origin.:.watch >hits; (($(<hits)))'
    kill -STOP "$RECORDER"
    sleep 0.2
    kill -CONT "$RECORDER"
    kill -INT "$RECORDER"
    ends_with 0 "$RECORDER"
    records
    # Two threads' four watchpoints, armed for two hits, at most once in 5 ms.
    assert_json records.json 'map(select(.addr_origin == "watch")) |
        length > 0 and (group_by(.time / 5e6 | floor) | all(length <= 48))'
}

@test "--watch goes on, with a note, where the watchpoints are taken" {
    run -0 pcap-rec --watch -o out.pcs -- rec_sharing held 0.6
    assert_contains "$output" "a debugger"
    has_samples 10
}

@test "a reader that goes away stops every thread" {
    run -125 bash -o pipefail -c 'pcap-rec --watch -- rec_sharing neighbours 100 | head -c 1'
}
