#!/usr/bin/env bats
# pcap-rec --import, on what perf records here, against perf report.

load support

# record OPTION...: perf records the workload into perf.data. With -o -, it writes a pipe's format.
record() {
    need_command perf
    compile import_workload.c -fno-omit-frame-pointer -lm
    ((EUID == 0)) || set -- --user-callchains "$@"
    # Waiting for BPF events would add a second to each run.
    HOME=$PWD perf record -q --no-bpf-event --no-buildid-cache -e cpu-clock -F 4000 -o perf.data \
        "$@" -- ./import_workload >piped.data
    [[ ! -s piped.data ]] || mv piped.data perf.data
}

# perf_rows KEYS: lines of "SAMPLES KEY...".
perf_rows() {
    HOME=$PWD perf report -i perf.data --stdio -q -t '|' --no-children -g none --no-inline \
        --fields="sample,$1" --sort="$1" 2>/dev/null |
        sed -E 's/\[[.k]\] //; s/[| ]+/ /g; s/^ //; s/ $//; /^$/d'
}

# our_rows KEYS [OPTION...]: the same. The options go to pcap-rec and pcap-sym.
our_rows() {
    pcap-rec -q --import=perf.data "${@:2}" | pcap-sym -q "${@:2}" |
        pcap-agg --sort="$1" --format=json |
        jq -r '.events[].rows[] | [.samples, .dso // "[unknown]", .symbol // empty] | join(" ")'
}

# Aliases are one function under two names, so a library's functions are compared by their counts.
# perf stretches _init over the PLT.
named_functions() {
    awk 'NF < 3 || $3 ~ /^0x|\+0x|@plt$|^_init$/ || $2 == "[vdso]" { next }
         { print $2, $1, $2 == "import_workload" ? $3 : "" }' | sort
}

agrees_with_perf() {
    assert_equal "$(our_rows dso | sort)" "$(perf_rows dso | sort)"
    our_rows dso,symbol | named_functions >ours
    assert_equal "$(<ours)" "$(perf_rows dso,symbol | named_functions)"
    assert_contains "$(<ours)" " compute"
}

# reaching_main [OPTION...]: the share of the samples in compute() that have main() above them.
reaching_main() {
    pcap-rec -q --import=perf.data "$@" | pcap-sym -q "$@" |
        pcap-agg --sort=callchain --format=json |
        jq '[.events[0].rows[] | select(.callchain[-1] == "compute")] |
            (map(select(.callchain[-2] == "main").samples) | add // 0) / (map(.samples) | add // 1)'
}

@test "a plain recording agrees with perf report" {
    record
    agrees_with_perf
}

@test "a recording with -g agrees with perf report" {
    record -g
    agrees_with_perf
}

@test "a recording with --call-graph dwarf agrees with perf report, and is unwound and decoded" {
    record --call-graph dwarf,1024
    agrees_with_perf
    assert_equal "$(reaching_main)" 1
    pcap-rec -q --import=perf.data | pcap-sym -q | pcap-agg --sort=symbol_daddr >report
    assert_contains "$(<report)" "sink"
}

@test "a recording with -z agrees with perf report" {
    record -z -g
    agrees_with_perf
}

@test "a recording with -o - agrees with perf report" {
    record -o -
    agrees_with_perf
}

@test "a recording with --threads agrees with perf report, and misses no file silently" {
    record --threads -z
    agrees_with_perf
    rm perf.data/data.0
    run -3 pcap-rec --import=perf.data -o out.pcs
    assert_contains "$output" "missing"
}

@test "another machine's binaries come from --symfs only" {
    record --call-graph dwarf,1024 --no-buildid
    python3 - <<'END'
import os
release = os.uname().release.encode()
with open('perf.data', 'r+b') as file:
    changed = file.read().replace(release, b'X' + release[1:])
    file.seek(0)
    file.write(changed)
END
    assert_equal "$(our_rows dso,symbol | named_functions)" ""
    mkdir -p "root$PWD"
    mv import_workload "root$PWD"
    assert_equal "$(reaching_main --symfs=root)" 1
}

@test "a binary rebuilt since a recording without build-ids lends no names" {
    record -z
    compile import_workload.c -O0 -lm
    assert_lacks "$(our_rows dso,symbol | named_functions)" import_workload
}
