#!/usr/bin/env bats
# pcap-sym over compilers, linkers, languages and forms of debug information.

load support
load sym

# check_builds FLAGS...: each word is one build of probed.c.
check_builds() {
    local flags words
    for flags; do
        echo "${COMPILER:-gcc} $flags"
        read -ra words <<<"$flags"
        compile probed.c "${words[@]}"
        probe ./probed
        assert_probes 4
    done
}

check_linker() {
    need_command "ld.$1"
    local use="-fuse-ld=$1 -ffunction-sections -Wl,--gc-sections"
    check_builds "$use -pie" "$use -no-pie" "$use -static"
}

@test "layouts of bfd" {
    check_linker bfd
    check_builds -static-pie -Wl,-z,noseparate-code -Wl,-z,max-page-size=0x200000
}

@test "layouts of gold" {
    check_linker gold
}

@test "layouts of lld" {
    check_linker lld
}

@test "layouts of mold" {
    check_linker mold
}

@test "gcc: DWARF 3 to 5, 64-bit, LTO, split and compressed" {
    check_builds -O0 -gdwarf-3 -gdwarf-4 "-gdwarf-5 -gdwarf64" -flto -gz=zlib -gz=zlib-gnu \
        "-gsplit-dwarf -gdwarf-4" "-gsplit-dwarf -gdwarf-5"
}

@test "clang: DWARF 4 and 5, LTO and split" {
    need_command clang
    COMPILER=clang check_builds -gdwarf-4 -gdwarf-5 "-flto -fuse-ld=lld" \
        "-gsplit-dwarf -gdwarf-4" "-gsplit-dwarf -gdwarf-5"
}

@test "sections compressed with zstd" {
    compile probed.c
    objcopy --compress-debug-sections=zstd probed || skip "needs an objcopy with zstd"
    probe ./probed
    assert_probes 4
}

@test "split DWARF in a package" {
    need_command clang
    need_command llvm-dwp
    for version in 4 5; do
        for name in plugin probed; do
            clang -O2 -gdwarf-$version -gsplit-dwarf -c "$ROOT/tests/programs/$name.c"
        done
        clang -o probed plugin.o probed.o
        llvm-dwp -o probed.dwp plugin.dwo probed.dwo
        rm ./*.dwo
        probe ./probed
        assert_probes 4
    done
}

@test "a .dwo file that is stale or a FIFO leaves lines, and a note" {
    compile probed.c -gsplit-dwarf
    probe ./probed
    local expected dwo=(./*.dwo)
    expected=$(rows srcline <probed.pcs)
    mv probed kept
    compile probed.c -gsplit-dwarf -O1
    mv kept probed
    for _ in stale fifo; do
        assert_equal "$(rows callchain <probed.pcs 2>note)" '["main"] ["outer"]'
        assert_contains "$(<note)" "probed.dwo is missing or changed"
        assert_equal "$(rows srcline <probed.pcs)" "$expected"
        rm "${dwo[0]}"
        mkfifo "${dwo[0]}"
    done
}

@test "DWARF that dwz has shared between two programs" {
    need_command dwz
    compile probed.c
    tee twin standard standard_twin <probed >/dev/null
    dwz -m shared.debug probed twin
    probe ./probed
    assert_probes 4

    mkdir elsewhere
    mv shared.debug elsewhere
    assert_probes 4 --debug-dir=elsewhere
    assert_equal "$(rows callchain <probed.pcs 2>note)" '["main"] ["outer"]'
    assert_contains "$(<note)" "the file that dwz made is missing"

    dwz --dwarf-5 -m standard.debug standard standard_twin
    cat standard >probed
    assert_equal "$(rows callchain <probed.pcs 2>note)" '["main"] ["outer"]'
    assert_contains "$(<note)" "without --dwarf-5"
}

@test "DWARF names a function whose symbol was removed" {
    compile probed.c
    objcopy --strip-symbol=outer probed
    probe ./probed
    assert_probes 4
    assert_contains "$(rows symbol --no-lines <probed.pcs)" probed+0x
}

@test "C++ from g++ and clang++" {
    for COMPILER in g++ clang++; do
        need_command "$COMPILER"
        compile probed_classes.cc
        probe ./probed_classes
        assert_probes 3
    done
    assert_contains "$(rows symbol --no-demangle <probed.pcs)" _ZN4shop3buyEi
    assert_equal "$(rows symbol --no-params <probed.pcs)" "shop::buy shop::buy(double)::Scale::run"
}

@test "Rust, with legacy and v0 names" {
    need_command rustc
    rustc -g -O -o legacy "$ROOT/tests/programs/inlined.rs"
    nm legacy | grep 6ranked | stream_of legacy | in_order symbol >names
    grep -x '<*inlined::Tally<.*>::ranked' names
    rustc -C symbol-mangling-version=v0 -o v0 "$ROOT/tests/programs/inlined.rs"
    nm v0 | grep 6ranked | stream_of v0 | in_order symbol >names
    grep -Fx "<inlined::Tally<alloc::string::String>>::ranked" names
    assert_agrees legacy
}

@test "Go keeps its functions, lines and inlined calls when stripped" {
    need_command go
    export GOCACHE=$SCRATCH/cache GOFLAGS=-buildvcs=false
    go build -o full "$ROOT/tests/programs/inlined.go"
    go build -ldflags='-s -w' -o stripped "$ROOT/tests/programs/inlined.go"
    objdump -d --disassemble=main.work full | sed -n 's/^ *\([0-9a-f]*\):.*/\1/p' >addresses
    for key in callchain srcline; do
        assert_equal "$(stream_of stripped <addresses | in_order $key)" \
            "$(stream_of full <addresses | in_order $key)"
    done
    assert_contains "$(stream_of stripped <addresses | rows callchain)" \
        '["main.work","main.(*counter).add","main.square"]'
    assert_contains "$(stream_of stripped <addresses | rows srcline)" inlined.go:8
}

@test "the C library agrees with llvm-symbolizer" {
    local libc
    libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
    [[ $(llvm-symbolizer -e "$libc" "0x$(nm -D "$libc" | awk '/ malloc@/ {print $1}')") == \
        *malloc.c* ]] || skip "needs libc6-dbg and llvm-symbolizer"
    assert_agrees "$libc"
}

@test "libraries that take turns at one address" {
    for name in first second; do
        compile plugin.c -shared -fPIC -DNAME=$name
        mv plugin $name.so
    done
    compile plugin_host.c -ldl
    probe ./plugin_host ./first.so ./second.so
    assert_probes 2
}

# Every stub that objdump names.
check_stubs() {
    "${2:-objdump}" -d "$1" | sed -n 's/^\([0-9a-f]*\) <\([a-z_]*\)[@$]plt>:$/\1 \2@plt/p' >stubs
    (($(wc -l <stubs) >= 2))
    assert_equal "$(stream_of "$1" <stubs | in_order symbol)" "$(cut -d' ' -f2 stubs)"
}

@test "PLT stubs of each linker" {
    for flags in -fuse-ld={bfd,gold,lld,mold} -Wl,-z,now -Wl,-z,ibtplt; do
        need_command "ld.$(sed -n 's/-fuse-ld=//p; t; c bfd' <<<"$flags")"
        compile foreign.c -shared -fPIC "$flags"
        check_stubs foreign
    done
}

@test "--symfs serves other architectures" {
    need_command clang
    need_command ld.lld
    mkdir -p root/opt
    for target in aarch64 i386 powerpc thumbv7a; do
        echo $target
        clang --target=$target-linux-gnueabi -fuse-ld=lld -nostdlib -shared -fPIC -O2 -g \
            -o root/opt/foreign "$ROOT/tests/programs/foreign.c"
        llvm-objdump -d --disassemble-symbols=sum root/opt/foreign |
            sed -n 's/^ *\([0-9a-f]*\):.*/\1/p' | stream_of root/opt/foreign /opt/foreign >in.pcs
        assert_equal "$(rows callchain --symfs=root <in.pcs)" '["sum","scaled"] ["sum"]'
        assert_contains "$(rows srcline --symfs=root <in.pcs)" foreign.c:9
        [[ $target != aarch64 && $target != i386 ]] || check_stubs root/opt/foreign llvm-objdump
    done
}

@test "one fixed name for aliases, and none past a symbol's size" {
    echo 'V1 {}; V2 {} V1;' >versions
    compile aliases.s -shared -nostdlib -Wl,--version-script=versions
    local start
    start=$(nm aliases | awk '/chosen_internal/ {print $1}')
    for offset in 0 16 32 48 64 80 103 104 127; do
        printf '%x\n' $((0x$start + offset))
    done | stream_of aliases >in.pcs
    assert_equal "$(in_order symbol <in.pcs | xargs)" "___chosen_internal $(
        echo chosen_{exported,plain,version,global,longer,short_size} null chosen_label)"
}
