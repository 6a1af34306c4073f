#!/usr/bin/env bats
# Bash completion.

load support

# offers LINE: the words that are offered at the end of the line.
offers() {
    # shellcheck source=../../tools/completion.bash
    source "$ROOT/tools/completion.bash"
    COMP_LINE=$1 COMP_POINT=${#1} _pcs_complete "${1%% *}" || true
    echo "${COMPREPLY[*]}"
}

@test "every tool's options are completed" {
    for tool in pcap-{rec,sym,inject,agg,cat}; do
        assert_equal "$(offers "$tool --vers")" --version
    done
    assert_equal "$(offers 'pcap-agg a.pcs --fail')" "--fail-above= --fail-on-false-sharing"
    assert_equal "$(offers 'pcap-rec --off')" --off-cpu
}

@test "values are completed, also in a list" {
    assert_equal "$(offers 'pcap-agg --sort=comm,dc')" comm,dcacheline
    assert_equal "$(offers 'pcap-agg --sort=mis')" mispredict
    assert_equal "$(offers 'pcap-agg --format=p')" "pprof pcs"
    assert_equal "$(offers 'pcap-agg --call-graph=')" "caller callee"
    assert_equal "$(offers 'pcap-rec --call-graph=f')" fp
    assert_equal "$(offers 'pcap-cat --format=j')" jsonl
    assert_equal "$(offers 'pcap-agg --diff=')" ""
}

@test "a command is completed after --" {
    assert_contains "$(offers 'pcap-rec -- slee')" sleep
    assert_equal "$(offers 'pcap-rec -- ls --vers')" ""
}
