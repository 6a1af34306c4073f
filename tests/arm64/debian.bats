#!/usr/bin/env bats
# Programs that we did not write, recorded on an Arm64 kernel.

load ../cli/support
load guest

@test "Debian's perl, xz and python are whole, and the Arm tools report what ours do" {
    bring "$GUEST"/usr/bin/{perl,xz,python3.11}
    mkdir -p root/usr/lib && cp -r "$GUEST/usr/lib/python3.11" root/usr/lib
    in_guest <<'END'
record() { name=$1 && shift && pcap-rec -o /out/$name.pcs $options -- "$@" >/dev/null; }
record perl perl -e '$h{$_ % 5000} .= sprintf("%x", $_) for 1 .. 100000; @a = sort values %h'
head -c 600000 /bin/perl >input
record xz /bin/xz -T2 --block-size=200000 -c input
record python env PYTHONHOME=/usr python3.11 -c 'import re
def f(n): return n if n < 2 else f(n - 1) + f(n - 2)
for i in range(300): f(12), sorted(re.sub("[0-4]+", str, str(7 ** i)))'
options='--sampler=ptrace -F 99'
record traced /bin/xz -T2 --block-size=200000 -c input
for name in perl xz python traced; do
    pcap-sym /out/$name.pcs | pcap-agg --sort=dso,symbol --format=csv >/out/$name.csv
done
END
    local name
    for name in perl xz python traced; do
        assert_whole $name.pcs 99
        pcap-sym -q --symfs=root $name.pcs | pcap-agg --sort=dso,symbol --format=csv |
            cmp - $name.csv
    done
    assert_contains "$(<perl.csv)" Perl_sv_vcatpvfn_flags
    assert_contains "$(<python.csv)" _PyEval_EvalFrameDefault
}
