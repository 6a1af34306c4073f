# shellcheck shell=bash
# What the benchmarks share. Each is a script in this folder; `make bench` runs them all.

set -euo pipefail
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$(cd "$ROOT" && cd "${BUILD:-build}" && pwd)
WORK=$BUILD/bench # recordings are kept here between runs
RUNS=${RUNS:-5}
export PATH="$BUILD/bin:$PATH" LC_ALL=C
mkdir -p "$WORK"
cd "$WORK"

median() {
    sort -g | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'
}

# calculate FORMAT EXPRESSION
calculate() {
    awk "BEGIN { printf \"$1\", $2 }"
}

# measure STAGE...: runs the stages as one pipeline, RUNS times, discarding its output.
# Prints the medians of wall seconds, CPU seconds and the stages' summed peak memory in MB.
measure() {
    local pipeline='' stage number=0 run column TIMEFORMAT='%3R %3U %3S'
    for stage; do
        pipeline+="${pipeline:+ | }/usr/bin/time -f %M -o peak.$((number++)) $stage"
    done
    for ((run = 0; run < RUNS; run++)); do
        rm -f peak.*
        { time eval "$pipeline" >/dev/null 2>measure.log; } 2>measure.time ||
            { echo "failed: $*" && cat measure.log && exit 1; } >&2
        cat measure.time peak.* |
            awk 'NR == 1 { wall = $1; cpu = $2 + $3; next } { peak += $1 }
                 END { print wall, cpu, peak / 1024 }'
    done >measure.runs
    for column in 1 2 3; do
        cut -d' ' -f$column measure.runs | median
    done | paste -sd' '
}

# samples_in FILE: the number of samples in a recording.
samples_in() {
    pcap-agg -q --sort=cpu --format=json "$1" | jq '[.events[].samples] | add'
}

# recording NAME: makes NAME.data with perf, unless an earlier run did. Those with -z are compressed.
#   a: about 1,000,000 frame-pointer samples of g++, Python and Node at 20 kHz
#   b: about 20,000 DWARF samples of g++
#   c: 20,000 short processes
recording() {
    local how work
    [[ ! -s $1.data ]] || return 0
    case $1 in
    a*) how=(-F 20000 -g) work=(mixed 48) ;;
    b*) how=(-F 4000 --call-graph dwarf) work=(compile 1) ;;
    c*) how=(-F 999 -g) work=(processes 20000) ;;
    esac
    [[ $1 != *-z ]] || how+=(-z)
    perf record -q -m 8M -e cpu-clock "${how[@]}" -o new.data -- "$ROOT/bench/workloads/run" "${work[@]}"
    mv new.data "$1.data"
}
