#!/usr/bin/env bats
# What every tool does alike: options, foreign input, output files, damage and signals.

load support

FILTERS=(pcap-cat pcap-sym pcap-inject pcap-agg)

make_recording() {
    pcap-cat --format=pcs -o whole.pcs "$BATS_TEST_DIRNAME/data/everything.jsonl"
}

# Four blocks' worth of samples, one for each thread, so that any survivor can be checked.
make_long_recording() {
    awk 'BEGIN { for (i = 1; i <= 40000; i++)
        printf "{\"type\":\"sample\",\"pid\":%d,\"period\":%d}\n", i, i }' >long.jsonl
    pcap-cat --format=pcs -o long.pcs long.jsonl
}

flip_byte() {
    local byte
    byte=$(od -An -tu1 -j"$2" -N1 "$1")
    printf '%b' "\\0$(printf %o $((byte ^ 4)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "every tool has --help and --version, and names a wrong option" {
    for tool in pcap-rec "${FILTERS[@]}"; do
        assert_contains "$("$tool" --help)" "Usage: $tool"
        [[ $("$tool" --version) =~ ^$tool\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
        run -2 "$tool" --bogus
        assert_contains "$output" "unknown option --bogus"
        run -2 "$tool" --outp=x
        assert_contains "$output" "did you mean --output?"
        run -2 "$tool" -z 99
        assert_contains "$output" "-z: '99' is not a whole number from 0 to"
    done
}

@test "every option is in its tool's man page" {
    for tool in pcap-rec "${FILTERS[@]}"; do
        page=$(sed 's/\\-/-/g' "$ROOT/tools/$tool/$tool.1")
        for option in $("$tool" --help | sed '/^General/,$d' | grep -oP '^  (-., |    )--\K[a-z-]+'); do
            assert_contains "$page" "-$option"
        done
    done
}

@test "input of another kind is named, with what to run" {
    printf 'PERFILE2........' >perf.data
    printf '\xd4\xc3\xb2\xa1........' >packets
    echo text | gzip >packed.gz
    echo text | zstd >packed.zst
    seq 1000 >numbers
    : >empty
    mkdir folder
    for tool in "${FILTERS[@]}"; do
        while read -r file advice; do
            run -2 --separate-stderr "$tool" "$file"
            assert_equal "$output" ""
            # shellcheck disable=SC2154
            assert_contains "$stderr" "$advice"
        done <<'END'
perf.data pcap-rec --import
packets network capture
packed.gz gzip -dc
packed.zst zstd -dc
numbers not a recording
/dev/zero not a recording
empty is empty
folder is a folder
missing No such file
END
    done
    run -2 pcap-agg "$BATS_TEST_DIRNAME/data/everything.jsonl"
    assert_contains "$output" "pcap-cat --format=pcs"
}

@test "a stream is compressed to a file and plain to a pipe, unless -z says otherwise" {
    make_long_recording
    assert_contains "$(pcap-cat --info long.pcs)" zstd
    assert_contains "$(pcap-sym -q long.pcs | pcap-cat --info)" plain
    assert_contains "$(pcap-sym -q -z 1 long.pcs | pcap-cat --info)" zstd
    pcap-sym -q -z 0 -o plain.pcs long.pcs
    assert_contains "$(pcap-cat --info plain.pcs)" plain
}

@test "binary output to a terminal is refused" {
    make_recording
    for command in "pcap-sym whole.pcs" "pcap-inject whole.pcs" "pcap-cat --format=pcs whole.pcs" \
        "pcap-agg --format=pprof whole.pcs"; do
        run -2 script -qec "$command" /dev/null
        assert_contains "$output" "use -o FILE"
    done
}

@test "-o spares an input, and an existing file when there is nothing to write" {
    make_recording
    cp whole.pcs copy.pcs
    ln whole.pcs link.pcs
    for tool in "${FILTERS[@]}"; do
        run -2 "$tool" -o link.pcs whole.pcs
        assert_contains "$output" "is also an input"
        run -2 bash -c "$tool -o whole.pcs <whole.pcs"
        run -2 "$tool" -o whole.pcs missing.pcs
        run -2 "$tool" -o new.pcs /dev/null
        [[ ! -e new.pcs ]]
        cmp whole.pcs copy.pcs
    done
}

@test "a full disk is a failure that names the cure" {
    make_recording
    for tool in "${FILTERS[@]}"; do
        run -2 "$tool" -o /dev/full whole.pcs
        assert_contains "$output" "No space left on device; free some space"
    done
}

@test "a closed pipe ends a filter quietly" {
    make_long_recording
    for command in pcap-cat "pcap-agg --sort=pid"; do
        run --separate-stderr bash -c "$command long.pcs | head -1"
        assert_equal "${#lines[@]}:$stderr" "1:"
    done
}

@test "damage and cuts stay visible to the end of the pipe, and what survives is true" {
    make_long_recording
    size=$(stat -c %s long.pcs)
    head -c $((size - 1)) long.pcs >cut.pcs
    for at in 0 20 $((size / 2)) $((size - 1)); do
        cp long.pcs "flipped-$at.pcs"
        flip_byte "flipped-$at.pcs" "$at"
    done
    for file in cut.pcs flipped-*.pcs; do
        run -3 pcap-cat --check "$file"
        assert_contains "$output" "at byte"
        run bash -c "pcap-sym $file | pcap-inject | pcap-cat --format=pcs |
            pcap-agg --sort=pid --format=json >report.json; echo \${PIPESTATUS[*]}"
        assert_equal "${lines[-1]}" "3 3 3 3"
        assert_json report.json '.complete == false and
            (.events[0] | .samples > 10000 and .samples < 40000 and all(.rows[]; .pid == .period))'
    done
}

@test "an unreadable input among good ones is visible downstream" {
    make_recording
    for filter in pcap-sym "pcap-cat --format=jsonl"; do
        run bash -c '$1 missing.pcs whole.pcs | pcap-cat --format=pcs |
            pcap-agg --format=json >report.json; echo ${PIPESTATUS[*]}' - "$filter"
        assert_equal "${lines[-1]}" "2 3 3"
        assert_json report.json '.complete == false and .events[0].samples == 2'
    done
}

@test "a filter on a pipe outlives one Ctrl-C, but not two" {
    make_recording
    for presses in 1 2; do
        python3 - "$presses" >"status.$presses" <<'END'
import signal, subprocess, sys, time

def catches_sigint(pid):
    status = dict(line.split(":", 1) for line in open(f"/proc/{pid}/status"))
    return int(status["SigCgt"], 16) >> (signal.SIGINT - 1) & 1

signal.signal(signal.SIGINT, signal.SIG_DFL)
tool = subprocess.Popen(["pcap-agg", "-o", "report.txt"], stdin=subprocess.PIPE)
for press in range(int(sys.argv[1])):
    while catches_sigint(tool.pid) == press:
        time.sleep(0.01)
    tool.send_signal(signal.SIGINT)
tool.communicate(open("whole.pcs", "rb").read())
print(tool.returncode)
END
    done
    assert_equal "$(cat status.1 status.2)" $'0\n-2'
    assert_contains "$(cat report.txt)" count
}

@test "a pipe that is named is waited for like standard input" {
    make_recording
    mkfifo pipe
    start env --default-signal=INT pcap-agg -o report.txt pipe </dev/null
    {
        await grep -q '^SigCgt:.*[2367abef]$' "/proc/$!/status"
        kill -INT $!
        cat whole.pcs
    } >pipe
    wait $!
    assert_contains "$(cat report.txt)" count
}

@test "installed into a prefix, the tools need nothing of the source tree" {
    need_plain_build
    make -s -C "$ROOT" install BUILD="${BUILD#"$ROOT/"}" DESTDIR="$PWD/stage" PREFIX=/opt/p
    PATH=$PWD/stage/opt/p/bin:/usr/bin:/bin
    pcap-rec -q -- sh -c 'seq 500000 | gzip >/dev/null' | pcap-sym -q | pcap-agg >report.txt
    assert_contains "$(cat report.txt)" gzip
    for tool in pcap-rec "${FILTERS[@]}"; do
        [[ -f stage/opt/p/share/man/man1/$tool.1 ]]
        assert_lacks "$(readelf -d "stage/opt/p/bin/$tool")" PATH
    done
    for tool in pcap-cat pcap-agg pcap-inject; do
        assert_equal "$(ldd "stage/opt/p/bin/$tool" | grep -cE 'libelf|libdw')" 0
    done
}
