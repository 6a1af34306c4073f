#!/usr/bin/env bats
# pcap-rec --import, on recordings that other people made with other tools and CPUs.

load support

# report FILE OPTION...: the public recording's report, as JSON in report.json.
report() {
    pcap-rec -q --import="$PERFDATA/$1" | pcap-agg -q --format=json "${@:2}" >report.json
}

@test "every file gives the samples and periods of the manifest, also for each event" {
    need_perfdata
    local file samples period expected files=0
    while IFS=$'\t' read -r file samples period _; do
        expected=0
        [[ $file != Recursion-Engine-perf.data ]] || expected=3
        run "-$expected" report "$file" --sort=cpu
        jq -r '([.events[].samples] | add), ([.events[].period] | add),
               (.events[] | select(.samples > 0) | "\(.name) \(.samples) \(.period)")' \
            report.json >got
        assert_equal "$file $(head -2 got | paste -sd' ')" "$file $samples $period"
        # No perf that counted these could read that file, so it lists its event by number.
        assert_equal "$(tail -n +3 got | sort)" "$(
            awk -F'\t' -v file="$file" '$1 == file && $3 > 0 { print $2, $3, $4 }' \
                "$PERFDATA/EVENTS.tsv" | sed 's/^type0:config0x0/cycles:P/' | sort
        )"
        files=$((files + 1))
    done < <(tail -n +2 "$PERFDATA/MANIFEST.tsv")
    ((files >= 26))
}

@test "PEBS and IBS files give perf's samples for each cache line" {
    need_perfdata
    for file in RcppThread-perf.data c2c_ring.data; do
        report "$file" --sort=dcacheline
        assert_equal "$(
            jq -r '[.events[].rows[]] | group_by(.address)[] |
                   "\(.[0].address // "0x0")\t\(map(.samples) | add)"' report.json | sort
        )" "$(tail -n +2 "$PERFDATA/expected/$file".by_line*.tsv | cut -f1,2 | sort)"
    done
}

@test "the contended ring shows the two HITMs that perf c2c found" {
    need_perfdata
    report c2c_ring.data --sort=dcacheline
    assert_json report.json '[.events[].rows[] | select(.hitm > 1) | [.address, .hitm]] ==
                             [["0x624b89b17180", 2]] and ([.events[].rows[].hitm] | add) == 3'
}

@test "load latencies add up to perf mem's total weight" {
    need_perfdata
    report RcppThread-perf.data --event=cpu/mem-loads,ldlat=30/P --sort=mem
    assert_contains "$(<"$PERFDATA/expected/RcppThread-perf.data.dcacheline.txt")" \
        "Total weight : $(jq '.events[0].weight' report.json)"$'\n'
}

@test "data sources and branches are decoded as perf decodes them" {
    need_perfdata
    report RcppThread-perf.data --sort=op,mem,snoop,tlb,locked
    # perf prints the level twice, by its old field and by its new one.
    assert_equal "$(jq -r '.events[].rows[] | [.samples, .op, .mem, .snoop, .tlb, .locked] |
                           map(. // "N/A") | join("|")' report.json | sort)" "$(
        grep -o 'OP .*LCK [^|]*' "$PERFDATA/expected/RcppThread-perf.data.script.txt" |
            sed -E 's/OP ([A-Z]*)/\L\1/; s/LVL ([^|]* or )?|(SNP|TLB|LCK) //g' | sort | uniq -c |
            sed -E 's/^ *([0-9]*) /\1|/' | sort
    )"
    report perf.data.callgraph_and_branch-3.8 --sort=mispredict
    assert_json report.json '.events[0].rows[] | select(.mispredict == "Y").samples == 1716'
}

@test "LBR call stacks give user frames, also below the kernel's" {
    need_perfdata
    pcap-rec -q --import="$PERFDATA/Recursion-Engine-bin-perf.data" | pcap-cat --format=jsonl |
        jq -s 'map(select(.type == "sample") |
                   {mode, user: (.stack | map(select(.ip | length < 18)) | length)})' >stacks.json
    assert_json stacks.json 'map(select(.user > 2)) | length > 1400'
    assert_json stacks.json 'any(.mode == "kernel" and .user > 2)'
}

@test "simpleperf's stacks pass through Java frames" {
    need_perfdata
    report perf_with_trace_offcpu_v2.data --sort=callchain
    assert_json report.json '[.events[].rows[].callchain[]] |
                             any(contains("framework.jar")) and all(contains("cut stack") | not)'
}

@test "Intel PT is named as skipped" {
    need_perfdata
    run -0 pcap-rec --import="$PERFDATA/perf.data.intel_pt-4.14" -o out.pcs
    assert_contains "$output" "Intel PT"
}

@test "another machine's recording gets no names from this one" {
    need_perfdata
    for file in RcppThread-perf.data fibo.compressed2.pipe.data; do
        pcap-rec -q --import="$PERFDATA/$file" | pcap-sym -q |
            pcap-agg -q --sort=symbol --format=json >report.json
        assert_json report.json '[.events[].rows[].symbol | select(. != null) |
                                  select(test("^bpf_|\\+0x") | not)] == []'
    done
}
