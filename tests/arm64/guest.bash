# shellcheck shell=bash
# Runs Arm64 programs, alone under qemu-aarch64 or on Debian's kernel under qemu-system-aarch64.

GUEST=$BUILD/arm64/guest

emulate() {
    qemu-aarch64 -L "$GUEST" "$@"
}

# cross_compile FILE NAME [FLAG...]: builds tests/programs/FILE as /work/NAME of the guest.
# COMPILER=clang chooses that and lld.
cross_compile() {
    local file=$1 name=$2 compiler=(aarch64-linux-gnu-gcc)
    shift 2
    [[ ${COMPILER:-} != clang ]] || compiler=(clang --target=aarch64-linux-gnu -fuse-ld=lld)
    mkdir -p root/{lib,work}
    "${compiler[@]}" -O2 -g -pthread -D_GNU_SOURCE -o "root/work/$name" \
        "$ROOT/tests/programs/$file" "$@"
}

# bring PATH...: copies programs into the guest, with the libraries that they need.
bring() {
    local program library
    mkdir -p root/bin root/lib
    cp -L "$GUEST/lib/ld-linux-aarch64.so.1" root/lib
    for program; do
        cp -L "$program" root/bin
        while read -r library; do
            [[ -e root/lib/${library##*/} ]] || cp -L "$GUEST$library" root/lib
        done < <(emulate -E LD_TRACE_LOADED_OBJECTS=1 "$program" | awk '$2 == "=>" { print $3 }')
    done
}

# in_guest: boots the kernel and runs the script on standard input there, as root in /work. What
# the script leaves in /out comes back into this folder. The guest's files stay in root/.
# An instruction takes 2 to the power of ICOUNT_SHIFT nanoseconds there.
in_guest() {
    bring "$BUILD"/arm64/bin/*
    mkdir -p root/{busybox,dev,etc,out,proc,sys,tmp,work}
    cp "$GUEST/bin/busybox" root/busybox/
    cp "$ROOT/tests/arm64/init" root/init
    cat >root/script
    (cd root && find . | cpio --quiet -o -H newc -R 0:0) >initramfs
    # Without icount, samples fall only where the emulator begins a block of code.
    # With it, a second CPU would stall the first, and lengthen its waits.
    local kernels=("$GUEST"/boot/vmlinuz-*)
    timeout 500 qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on,sve=off \
        -m 1G -nic none -display none -monitor none -serial file:console -no-reboot \
        -icount "shift=${ICOUNT_SHIFT:-3},sleep=off" -kernel "${KERNEL:-${kernels[-1]}}" -initrd initramfs \
        -append 'console=ttyAMA0 quiet panic=-1' </dev/null
    tr -d '\r' <console | sed '/^=== files/,$d'
    grep -q '^=== status 0' console || fail "the guest's script failed" || return
    tr -d '\r' <console | sed -n '/^=== files/,/^=== end/{/^[=[]/!p}' | base64 -d | tar xz
}

# chains FILE [OPTION...]: writes chains.json, the rows by call chain.
chains() {
    pcap-sym -q --no-inline --symfs=root "$1" | pcap-agg --sort=callchain --format=json "${@:2}" |
        jq '.events[0].rows' >chains.json
}

# assert_whole FILE PERCENT: of 200 samples or more. It leaves their chains.json.
assert_whole() {
    chains "$1"
    pcap-cat --format=jsonl "$1" | jq -s 'map(select(.type == "sample").stack_end) |
        {samples: length, whole: map(select(. == "whole")) | length}' >ends.json
    echo "# $1: $(jq -r '"\(.whole) of \(.samples) whole"' ends.json)" >&3
    assert_json ends.json ".samples >= 200 and .whole >= .samples * $2 / 100"
}
