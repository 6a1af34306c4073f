#!/usr/bin/env bats
# pcap-rec --alloc, on programs whose allocation sites are known.

load support

setup_file() {
    cd "$BATS_FILE_TMPDIR" && compile alloc/reuse.cc
}

# record COMMAND...: leaves run.pcs, its warnings in notes, and its sites in report.json.
record() {
    pcap-rec --alloc -F 4000 -- "$@" 2>notes | pcap-sym -q >run.pcs
    pcap-agg -q --format=json --sort=pid,symbol,alloc run.pcs >report.json
}

# The samples in each use_NAME that have an address: none may have another site than make_NAME.
assert_right_sites() {
    pcap-cat --format=jsonl run.pcs |
        jq -s 'map(select(.type == "sample" and .addr and (.symbol // "" | startswith("use_"))))' \
            >uses.json
    assert_json report.json 'all(.events[0].rows[]
        | select(.alloc and (.symbol // "" | test("^use_")));
        (.symbol | sub("use"; "make")) == (.alloc | split(" ")[0]))'
    assert_json uses.json 'all(.[] | select(.alloc and .op == "update");
        .alloc_size == 96 and .alloc_offset == 40)'
}

assert_all_sites() {
    assert_right_sites
    assert_json uses.json 'length > 300 and (map(select(.alloc)) | length) > 0.95 * length'
    assert_equal "$(jq -r 'map(.allocator // empty) | unique | join(" ")' uses.json)" \
        'aligned_alloc calloc malloc memalign new new[] posix_memalign realloc reallocarray strdup'
}

assert_no_sites() {
    assert_json report.json '.events[0] | .samples > 20 and all(.rows[]; .alloc == null)'
    assert_contains "$(<notes)" "$1"
}

@test "an address that threads free and reuse belongs to the object of that moment" {
    record "$BATS_FILE_TMPDIR/reuse" threads
    assert_all_sites
}

@test "threads that come too late for a lane of their own have their sites too" {
    record "$BATS_FILE_TMPDIR/reuse" crowd
    assert_all_sites
}

@test "a child of fork keeps its parent's objects, and exec starts afresh" {
    record sh -c "env '$BATS_FILE_TMPDIR/reuse' fork"
    assert_all_sites
    assert_json report.json '.events[0].rows
        | map(select(.symbol == "use_old" and .alloc)) | length == 2'
}

@test "jemalloc and mimalloc are followed, with their own new and strdup" {
    for library in libjemalloc.so.2 libmimalloc.so.2; do
        record sh -c "LD_PRELOAD=\$LD_PRELOAD:$library exec '$BATS_FILE_TMPDIR/reuse' threads"
        assert_lacks "$(<notes)" 'cannot be preloaded'
        assert_all_sites
    done
}

@test "after lost events no site is wrong, and an old object keeps its own" {
    record "$BATS_FILE_TMPDIR/reuse" flood
    assert_contains "$(<notes)" '--alloc lost'
    assert_right_sites
    assert_json uses.json 'any(.symbol == "use_old" and .alloc)'
}

@test "the program gets the same addresses and exceptions, also without privileges" {
    cp "$BATS_FILE_TMPDIR/reuse" .
    unprivileged pcap-rec --alloc -o run.pcs -- ./reuse addresses >recorded 2>notes
    ./reuse addresses >plain
    assert_lacks "$(<notes)" --alloc
    assert_contains "$(<plain)" bad_alloc
    assert_equal "$(<recorded)" "$(<plain)"
}

sites() {
    jq -r '[.events[0].rows[].alloc // empty] | unique | join(", ")' report.json
}

@test "the site is the program's own line, in unoptimized C++ and in C++ that a C program loads" {
    local expected
    expected=$(grep -n '// site' "$ROOT/tests/programs/alloc/containers.cc" |
        sed 's/:.*//; s/^/run containers.cc:/' | sort | paste -sd, | sed 's/,/, /g')
    compile alloc/containers.cc -O0
    record ./containers
    assert_equal "$(sites | grep -o 'run [^,]*' | paste -sd, | sed 's/,/, /g')" "$expected"
    COMPILER=clang++ compile alloc/containers.cc -shared -fPIC
    compile alloc/unusual.c
    record ./unusual ./containers
    assert_equal "$(sites | grep -o 'run [^,]*' | paste -sd, | sed 's/,/, /g')" "$expected"
}

@test "Rust's containers have the site of the program's own function" {
    rustc -O -g "$ROOT/tests/programs/alloc/containers.rs"
    record ./containers
    assert_contains "$(sites)" 'containers::make_shared containers.rs:12'
    assert_contains "$(sites)" 'containers::make_vector containers.rs:7'
}

@test "a static program, a private allocator and an attach get no site, and are told why" {
    compile alloc/unusual.c -static 2>/dev/null
    record ./unusual
    assert_no_sites 'no sites for unusual: it is static'
    compile alloc/unusual.c -DOWN_MALLOC
    record ./unusual
    assert_no_sites 'no sites for unusual: it has a private allocator'
    compile alloc/unusual.c
    MAPPED=1 record ./unusual
    assert_no_sites 'memory that a private allocator mapped'
    start sleep 30
    run -0 pcap-rec --alloc -p $! --duration=0.05 -o run.pcs
    assert_contains "$output" 'no sites for an attach'
}

@test "a program built with a sanitizer runs, as does a daemon that outlives the recorder" {
    for sanitizer in address thread; do
        compile alloc/unusual.c -fsanitize=$sanitizer
        pcap-rec -q --alloc -o run.pcs -- setarch -R ./unusual
    done
    mkfifo go
    pcap-rec -q --alloc -o run.pcs -- \
        sh -c '(cat go; sh -c "echo ran") >draft 2>&1 && mv draft out &' 3>&-
    : >go
    await test -e out
    assert_equal "$(<out)" ran
}

@test "a folder that cannot hold the library is named, and the command does not run" {
    TMPDIR=$PWD/absent run -125 pcap-rec --alloc -o run.pcs -- touch ran
    assert_contains "$output" "another TMPDIR for its library: cannot make $PWD/absent"
    [[ ! -e ran ]]
}
