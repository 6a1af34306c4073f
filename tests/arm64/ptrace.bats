#!/usr/bin/env bats
# The ptrace sampler on an Arm64 kernel, as nobody and with perf events denied.

load ../cli/support
load guest

@test "ptrace gives whole stacks, with signed return addresses too" {
    cross_compile rec_denied.c rec_denied
    cross_compile traced/shares.c shares -fomit-frame-pointer -mbranch-protection=standard
    cross_compile traced/shares.c framed -fno-omit-frame-pointer -mbranch-protection=standard
    in_guest <<'END'
su nobody -c './rec_denied 1 pcap-rec -o /out/dwarf.pcs -- ./shares 300' >/out/clocks.json 2>/out/said
su nobody -c './rec_denied 1 pcap-rec --call-graph=fp -o /out/fp.pcs -- ./framed 300'
END
    assert_contains "$(<said)" "sampling with ptrace"
    assert_whole dwarf.pcs 99
    jq --slurpfile clocks clocks.json '. as $rows | $clocks[0] | with_entries(.key as $name |
        .value = ([$rows[] | select(.callchain | index($name)).period] | add) / .value)' \
        chains.json >ratios.json
    assert_json ratios.json 'length == 3 and all(. - 1 | fabs < 0.1)'
    chains fp.pcs
    assert_json chains.json 'map(.callchain | select(.[-1] == "in_main")) |
        length > 0 and all(.[0] == "_start" and .[-2] == "main")'
}

@test "a program cannot tell that it is traced" {
    cross_compile rec_denied.c rec_denied
    cross_compile traced/calls.c calls
    cross_compile traced/lives.c lives
    cross_compile traced/debugger.c debugger
    cp -L "$GUEST/lib/aarch64-linux-gnu/libgcc_s.so.1" root/lib # for pthread_exit
    # A slower guest would get the signals faster than it can stop for them.
    ICOUNT_SHIFT=1 in_guest <<'END'
behaves() {
    program=$1
    shift
    for name; do
        su nobody -c "./rec_denied 1 pcap-rec -q -F 2000 -o /dev/null -- ./$program $name" ||
            echo "$name" >>/out/failed
    done
}
: >/out/failed
behaves calls brief-waits ignored-signals one-ignored-signal handled-signals beside-a-busy-thread \
    signal-after-handler kept-registers stopped-pgetevents large-reads large-writes broken-pipe
behaves lives signals main-thread job-control vfork exec-from-a-thread churn
behaves debugger trace-me attach
cp calls unreadable && chmod 111 unreadable
su nobody -c 'pcap-rec --sampler=ptrace -o /dev/null -- ./unreadable brief-waits' 2>/out/said
chown 1 lives && chmod 4755 lives
KEPT=yes su -p nobody -c 'pcap-rec --sampler=ptrace -o /dev/null -- ./lives user' >/out/user
END
    assert_equal "$(<failed)" ""
    assert_contains "$(<said)" "unreadable is not sampled"
    assert_equal "$(<user)" "1 yes"
}
