# shellcheck shell=bash
# bats runs this once. It copies the tools to where the user nobody can run them too.

setup_suite() {
    ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
    BUILD=$(cd "$ROOT" && cd "${BUILD:-build}" && pwd)
    SUITE=$(mktemp -d /tmp/pcs-test.XXXXXX)
    chmod 755 "$SUITE"
    cp -r "$BUILD/bin" "$SUITE/bin"
    chmod -R a+rX "$SUITE/bin"
    # A sanitizer's report must not pass for one of the tools' own exit codes.
    export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99 TSAN_OPTIONS=exitcode=99
    export ROOT BUILD SUITE PATH="$SUITE/bin:$PATH" LC_ALL=C
}

teardown_suite() {
    rm -rf "$SUITE"
}
