#!/usr/bin/env bats
# Runs the commands of docs/runtimes.md, and names code from sources other than a plain binary.

load support

# follow HEADING: runs the commands of that section, and removes the perf maps that they leave.
follow() {
    sed -nE "/^## $1\$/,/^## /{/^\`\`\`sh\$/,/^\`\`\`\$/{/^\`\`\`/!p}}" \
        "$ROOT/docs/runtimes.md" >page.sh
    grep -q pcap-rec page.sh
    bash -euo pipefail page.sh
    local pid
    for pid in $(pcap-agg -q --sort=pid --format=json ./*.pcs | jq '.events[0].rows[].pid'); do
        rm -f "/tmp/perf-$pid.map"
    done
}

# assert_whole FILE PATTERN: few stacks are cut, and some whole ones match.
assert_whole() {
    pcap-agg -q --sort=callchain --format=json "$1" |
        jq '.events[0].rows | map(.callchain |= join(";"))' >chains.json
    assert_json chains.json "map(select(.callchain | startswith(\"[\") | not)) |
        (map(.percent) | add > 90) and any(.callchain | test(\"$2\"))"
}

# heaviest KEYS [OPTION...]: the values of the heaviest row of r.pcs.
heaviest() {
    local keys=$1
    shift
    pcap-sym -q "$@" r.pcs | pcap-agg -q --sort="$keys" --format=json | jq -r --arg keys "$keys" \
        '.events[0].rows[0] as $row | $keys | split(",") |
         map($row[.] | [.] | flatten | .[-3:] | join(";")) | join(" ")'
}

# record_moved HOW...: records moved_code, and lists the maps that it wrote in `maps`.
record_moved() {
    compile moved_code.c
    pcap-rec -q -e cpu-clock:u -o r.pcs -- ./moved_code "$@" >maps
}

@test "the page's commands for C" {
    cp "$ROOT/tests/programs/sorter.c" app.c
    follow 'C and C\+\+'
    assert_whole c.pcs 'main;sort_all;.*compare$'
}

@test "the page's commands for Rust" {
    need_command rustc
    echo '#[inline(never)] fn spin() { for i in 0..200_000_000u64 { std::hint::black_box(i); } }
          fn main() { spin(); std::hint::black_box(0); }' >app.rs
    follow Rust
    assert_whole rust.pcs 'app::main;app::spin'
}

@test "the page's commands for Go" {
    need_command go
    cp "$ROOT/tests/programs/nested.go" app.go
    GOCACHE=${GOCACHE:-/tmp/pcs-go-cache-$EUID} follow Go
    assert_whole go.pcs 'main.main;main.outer;main.leaf$'
}

@test "the page's commands for Python" {
    local python
    for python in ${PYTHON:-} python3 python3.1{2..9} \
        "$HOME"/.pyenv/versions/3.1[2-9]*/bin/python ''; do
        ! "$python" -c 'import sys; sys.activate_stack_trampoline' 2>/dev/null || break
    done
    [[ -n $python ]] || skip "needs Python 3.12 or later; set PYTHON"
    mkdir bin && ln -s "$(command -v "$python")" bin/python3
    cp "$ROOT/tests/programs/hot.py" app.py
    PATH=$PWD/bin:$PATH follow Python
    assert_whole python.pcs 'py::outer.*py::spin'
}

@test "the page's commands for Node" {
    need_command node
    cp "$ROOT/tests/programs/hot.js" app.js
    follow Node
    assert_whole node.pcs 'spin [^;]*$'
    pcap-agg -q --sort=symbol,srcline --format=json node-lines.pcs >lines.json
    assert_json lines.json '.events[0].rows | map(select(.symbol // "" | test("spin"))) |
        .[0].srcline | test("app.js:[45]$")'
}

@test "the page's commands for Java, and the note without them" {
    need_command javac
    sed s/Hot/App/ "$ROOT/tests/programs/Hot.java" >App.java
    javac App.java
    follow Java
    assert_whole java.pcs 'App.spin'
    pcap-rec -q -- java App | pcap-sym 2>note >/dev/null
    assert_contains "$(<note)" "run java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
}

@test "code that was copied over its own place keeps its binary" {
    record_moved copy
    assert_equal "$(heaviest callchain,dso)" "main;run;in_copy moved_code"
}

@test "a library is found inside a zip, and inside any other file" {
    echo 'void archived(long n) { __asm__ volatile("1: dec %0; jnz 1b" : "+r"(n)); }' |
        gcc -O2 -g -shared -xc -o lib.so -
    local entry
    entry=$(nm lib.so | awk '/archived/ { print $1 }')
    python3 -c 'import zipfile
with zipfile.ZipFile("app.apk", "w") as archive:
    member = zipfile.ZipInfo("lib.so")
    member.extra = b"\x35\xd9\xd8\x0f" + bytes(4056)
    archive.writestr(member, open("lib.so", "rb").read())'
    record_moved archive app.apk 4096 "$entry"
    assert_equal "$(heaviest callchain,dso,srcline)" "main;run;archived lib.so <stdin>:1"
    head -c 8192 /dev/zero | cat - lib.so >bundle
    record_moved archive bundle 8192 "$entry"
    assert_equal "$(heaviest symbol)" archived
}

@test "a perf map names code in a file, in a forked child, and after the recording" {
    record_moved file code.dll
    rm "$(<maps)"
    assert_equal "$(heaviest symbol,dso)" "described code.dll"
    record_moved fork
    rm "$(<maps)"
    assert_equal "$(heaviest symbol)" described

    record_moved late
    local later
    later=$(<maps)
    pcap-sym r.pcs 2>note >/dev/null
    assert_contains "$(<note)" "have the program write /tmp/perf-PID.map"
    mv "$later" "${later%.later}"
    pcap-sym r.pcs 2>note >named.pcs
    # A stray sample may have a type, whose entries only a copy puts in their final order.
    pcap-sym named.pcs | cmp - <(pcap-sym r.pcs | pcap-cat --format=pcs)
    rm "${later%.later}"
    mv named.pcs r.pcs
    assert_equal "$(heaviest symbol)$(<note)" described
}

@test "a jitdump gives names, lines and unwinding rules, and the first two even if it comes late" {
    record_moved dump
    assert_equal "$(heaviest callchain,srcline)" "main;run;dumped script.js:7"
    record_moved late-dump
    assert_equal "$(heaviest symbol,srcline)" "dumped script.js:7"
    assert_equal "$(heaviest srcline)" script.js:7
}

@test "a container's debug file gives names and lines" {
    need_root
    mkdir image app
    compile named_loop.c -DNAME=inside
    objcopy --only-keep-debug named_loop image/loop.debug
    strip -o image/loop named_loop
    objcopy --add-gnu-debuglink=image/loop.debug image/loop
    pcap-rec -q -e cpu-clock:u -o r.pcs -- \
        unshare -m sh -c 'mount --bind image app && app/loop && sleep 0.2'
    rm -r image
    [[ $(heaviest symbol,srcline) == "inside named_loop.c:"* ]] || fail "$(heaviest symbol,srcline)"
}

@test "--debuginfod fetches a binary and its debug file, and nothing else does" {
    mkdir served
    compile named_loop.c -DNAME=fetched
    objcopy --only-keep-debug named_loop served/loop.debug
    strip named_loop
    pcap-rec -q -e cpu-clock:u -o r.pcs -- ./named_loop
    local id
    id=$(readelf -n named_loop | awk '/Build ID/ { print $3 }')
    mkdir -p "served/buildid/$id"
    mv named_loop "served/buildid/$id/executable"
    mv served/loop.debug "served/buildid/$id/debuginfo"
    start python3 -u -m http.server --bind 127.0.0.1 --directory served 0 >server.log 2>requests
    await grep -q port server.log
    export DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1 DEBUGINFOD_URLS
    DEBUGINFOD_URLS=http://127.0.0.1:$(grep -oP 'port \K\d+' server.log)

    assert_equal "$(heaviest symbol)$(<requests)" ""
    script -qec 'pcap-sym --debuginfod -o named.pcs r.pcs' /dev/null >terminal
    assert_contains "$(<terminal)" "fetching ${id:0:12}"
    [[ $(heaviest symbol,srcline --debuginfod) == "fetched named_loop.c:"* ]]
    DEBUGINFOD_URLS='' run -2 pcap-sym --debuginfod r.pcs -o named.pcs
    assert_contains "$output" DEBUGINFOD_URLS
}

@test "the note gives an event's own share, and does not call a binary with symbols stripped" {
    echo 'int main(void) { return 0; }' | gcc -xc -o program -
    jq -nc --arg path "$PWD/program" '
        {type: "event", id: 0, name: "cpu-clock", unit: "ns"},
        {type: "event", id: 1, name: "off-cpu", unit: "ns"},
        (range(30) | {type: "sample", event: 0, pid: 1, period: 1, dso: $path, offset: "0x10"}),
        (range(600) | {type: "sample", event: 1, pid: 1, period: 9, symbol: "sleep"})' |
        pcap-cat --format=pcs | pcap-sym 2>note >/dev/null
    assert_contains "$(<note)" "100.0%  $PWD/program: not stripped, but no symbol covers"
}

@test "lld's retpoline stubs are named and unwound" {
    echo 'int tiny(int x) { return x; }' | gcc -O2 -shared -xc -o libtiny.so -
    echo 'int tiny(int); int main(void) { for (int i = 0; i < 20; i++) tiny(i); }' |
        gcc -O2 -no-pie -xc -o caller - -fuse-ld=lld -Wl,-z,retpolineplt,-rpath,"$PWD" -L. -ltiny
    objdump -d -j .plt caller >plt.s
    # Some processors never take a timer interrupt in these stubs, so breakpoints take the samples.
    local instruction name address
    while read -r instruction name; do
        address=$(grep -P "\t$instruction" plt.s | tail -n 1 | grep -oP '^ *\K\w+')
        pcap-rec -q -e "mem:0x$address:x" -c 1 -- ./caller </dev/null | pcap-sym -q |
            pcap-agg --sort=callchain --format=folded >folded
        assert_contains "$(<folded)" "__libc_start_call_main;main;$name 20"
    done <<'END'
call tiny@plt
mov.*%r11,.%rsp .plt
ret .plt
END
}
