# shellcheck shell=bash
# What every .bats file loads. Each test runs in a fresh folder that anyone may write.

bats_require_minimum_version 1.5.0

setup() {
    set -o pipefail
    SCRATCH=$(mktemp -d "$SUITE/scratch.XXXXXX")
    chmod 777 "$SCRATCH"
    cd "$SCRATCH" || return
    STARTED=()
}

teardown() {
    ((${#STARTED[@]} == 0)) || kill -KILL "${STARTED[@]}" 2>/dev/null || true
    cd / && rm -rf "$SCRATCH"
}

fail() {
    echo "$*" >&2
    return 1
}

# start COMMAND...: runs it in the background until the test ends. Its pid is $!.
start() {
    "$@" 3>&- &
    STARTED+=("$!")
}

# await COMMAND...: waits up to 30 seconds for it to succeed.
await() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || fail "still false after 30 s: $*" || return
        sleep 0.02
    done
}

# compile FILE [FLAG...]: builds tests/programs/FILE here, named without its suffix.
# COMPILER chooses the compiler.
compile() {
    local file=$1 name=${1##*/} usual=gcc
    shift
    [[ $file != *.cc ]] || usual=g++
    "${COMPILER:-$usual}" -O2 -g -pthread -D_GNU_SOURCE -o "${name%.*}" \
        "$ROOT/tests/programs/$file" "$@"
}

# Runs a command without privileges: as nobody if the tests run as root.
unprivileged() {
    if ((EUID == 0)); then
        setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"
    else
        "$@"
    fi
}

need_root() {
    ((EUID == 0)) || skip "needs root"
}

need_command() {
    command -v "$1" >/dev/null || skip "needs $1"
}

# For tests of memory use, which sanitizers distort.
need_plain_build() {
    ! grep -qE '__[at]san_init' "$SUITE/bin/pcap-cat" || skip "needs a build without sanitizers"
}

# Sets PERFDATA to the folder of public perf.data files, which are kept outside the project.
need_perfdata() {
    PERFDATA=${PCS_PERFDATA:-$ROOT/../shared/perfdata}
    [[ ! -f $PERFDATA/MANIFEST.tsv ]] || return 0
    [[ -z ${PCS_REQUIRE_PERFDATA:-} ]] || fail "no public recordings in $PERFDATA" || return
    skip "needs the public recordings; set PCS_PERFDATA"
}

assert_equal() {
    [[ $1 == "$2" ]] || fail "got:"$'\n'"$1"$'\n'"expected:"$'\n'"$2"
}

assert_contains() {
    [[ $1 == *"$2"* ]] || fail "no '$2' in:"$'\n'"$1"
}

assert_lacks() {
    [[ $1 != *"$2"* ]] || fail "unexpected '$2' in:"$'\n'"$1"
}

# assert_json FILE FILTER: the jq filter must give true.
assert_json() {
    [[ $(jq "$2" "$1") == true ]] || fail "not true: $2"$'\n'"$(head -c 4000 "$1")"
}
