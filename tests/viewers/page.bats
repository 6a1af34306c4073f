#!/usr/bin/env bats
# pcap-agg --format=html in Chromium. Anything on its console, and any request, fails a test.
# shellcheck disable=SC2016 # jq has its own variables

load ../cli/support
load ../cli/agg
load programs

# browse FILE ACTION...: what the page showed at first and after each action, in seen.json.
browse() {
    need_command chromium
    need_command node
    HOME=$SCRATCH node "$ROOT/tests/viewers/page.js" "$@" | jq -s . >seen.json
}

# Two threads for a second. Samples fall on round times, so that the ends of a span matter.
phases() {
    jq -nc 'def stack: [split(";") | reverse[] | {symbol: ., dso: "/bin/app"}];
        range(1; 1001) as $ms | {type: "sample", pid: 7, time: ($ms * 1000000)}
        | (. + {event: "cpu-clock", tid: 7, comm: "app", period: 1000000,
                stack: (if $ms <= 400 then "main;parse;lex" elif $ms % 2 == 0 then "main;eval;eval"
                        else "main;eval;lex" end | stack)}),
          (select($ms % 70 == 0) | . + {event: "off-cpu", tid: 8, comm: "io", period: 65432100,
                                        state: "sleeping", stack: ("serve;read" | stack)})' |
        pcap-cat --format=pcs -o run.pcs
    pcap-agg --format=html run.pcs >run.html
}

# assert_agrees STEP OPTION...: the page's totals and functions then are pcap-agg's for its span.
assert_agrees() {
    pcap-agg --format=json --sort=symbol --children --time="$(jq -r ".[$1].span" seen.json)" \
        "${@:2}" run.pcs >report.json
    assert_equal "$(jq -c ".[$1] | .weight, (.functions | sort)" seen.json)" \
        "$(jq -c '.events[0]
            | .weight, (.rows | map([.symbol, .weight, .children_weight]) | sort)' report.json)"
}

@test "a span's totals and functions are those of --format=json, and the URL keeps the view" {
    phases
    browse run.html drag:0.25,0.6 reload back focus:#event keys:Tab,Tab,Tab,ArrowRight \
        keys:Shift+ArrowRight,ArrowRight
    assert_json seen.json '.[0].samples == 1000 and (.[1].samples - 350 | fabs) < 5
        and (.[2] | del(.took)) == (.[1] | del(.took)) and .[3].samples == 1000
        and .[6].span == "0.02,0.06"'
    for step in 0 1 6; do
        assert_agrees $step --event=cpu-clock
        assert_json report.json ".events[0].samples == $(jq ".[$step].samples" seen.json)"
    done
    browse 'run.html#event=wall&from=0.1&to=0.52' focus:#lanes keys:ArrowDown,ArrowDown
    assert_agrees 0 --event=wall
    assert_agrees 2 --event=off-cpu --tid=8
}

@test "the flame graph zooms, inverts and searches, by mouse and by keys, and the table sorts" {
    phases
    browse run.html frame:parse keys:Escape keys:ArrowDown,ArrowDown,Enter keys:/ 'type:^le' \
        click:#inverted click:#sort-name
    assert_json seen.json '
        .[0].frames == [["all", 100], ["main", 100], ["eval", 60], ["parse", 40], ["eval", 30],
                        ["lex", 30], ["lex", 40]]
        and .[1].frames == [["all", 100], ["main", 100], ["parse", 100], ["lex", 100]]
        and .[2].frames == .[0].frames and .[3].frames[2:4] == [["eval", 100], ["eval", 50]]
        and (.[5].text.flame | contains("70.0% match")) and [.[5].functions[][0]] == ["lex"]
        and .[6].frames[:4] == [["all", 100], ["lex", 70], ["eval", 30], ["parse", 40]]'
    browse run.html click:#sort-total click:#sort-name click:#sort-name
    assert_json seen.json 'map([.functions[][0]] | join(" ")) == ["lex eval main parse",
        "main lex eval parse", "eval lex main parse", "parse main lex eval"]'
}

@test "a finding is drawn as its cache line, with its fix, and closes and opens" {
    contended run.pcs '{"addr": "0x1000", "field": "struct s.hits"}' \
        '{"addr": "0x1010", "field": "struct s.limit", "op": "load", "size": 4}'
    pcap-agg --format=html run.pcs >run.html
    browse run.html 'click:#finding-0 summary' keys:Enter scheme:dark size:600x800 \
        "shot:${SCREENSHOTS:-.}/finding.png"
    pcap-agg --sort=dcacheline --format=json run.pcs >report.json
    assert_contains "$(jq -r '.[2].text.sharing' seen.json)" \
        "$(jq -r '.events[0].findings[0].advice' report.json)"
    assert_json seen.json '.[1].bytes == [] and all(.overflows | not) and .[2].bytes == [
        ["struct s.hits", "2 / span 8"], ["struct s.limit", "18 / span 4"],
        ["writes", "2 / span 8"], ["reads", "18 / span 4"]]'
}

@test "names stay text, and the header says what is incomplete" {
    hostile_names names.pcs
    run -3 stream more.pcs <<'END'
{"type": "info", "key": "command", "value": "</title><script>alert(1)</script>"}
{"type": "info", "key": "unsampled_time", "value": "1500000000"}
{"type": "info", "key": "doubtful_time", "value": "250000000"}
{"type": "lost", "count": 12}
{"type": "gap"}
9 </script><img/src=x>;<!--
END
    run -3 pcap-agg --format=html -o run.html names.pcs more.pcs
    browse run.html
    assert_json seen.json "[.[0].functions[][0]] as \$names
        | $HOSTILE + [\"</script><img/src=x>\", \"<!--\"] - \$names == []"
    assert_json seen.json '.[0].text.header
        | contains("Incomplete") and contains("12 records lost")
        and contains("1.50 s of CPU time is in no") and contains("0.25 s of CPU time was found")'
    run -3 pcap-agg --format=html -o run.html more.pcs
    browse run.html
    assert_json seen.json '.[0].text.header | startswith("</title><script>alert(1)</script>")'
}

@test "a comparison gives its verdict, and marks what grew" {
    printf '%s\n' '400 main;hash' '600 main;io' | stream base.pcs
    printf '%s\n' '600 main;hash' '400 main;io' | stream new.pcs
    run -1 pcap-agg --diff=base.pcs --fail-above=5 --format=html -o run.html new.pcs
    browse run.html 'click:#rows-0 summary'
    assert_json seen.json '.[1].text.comparison | contains("Failed: hash rose by 20.00 points")
        and contains("▲ hash") and contains("▼ io") and test("\\+20.00\\s+40.0%\\s+60.0%")'
}

@test "a real recording has its source, layouts, sites, locks and longest waits" {
    compile page_program.c
    pcap-rec -q --alloc --off-cpu -- ./page_program | pcap-inject -q |
        pcap-sym -q --annotate >run.pcs
    pcap-agg --format=html run.pcs >run.html
    browse run.html function:add_up 'click:#lock-0 summary' 'click:#wait-0 summary' \
        'click:#wait-0 button' "shot:${SCREENSHOTS:-.}/page.png"
    assert_json seen.json '.[4].text as $text | (.[1].text.source | contains("->balance"))
        and ($text.layouts | contains("struct account") and contains("balance"))
        and ($text.objects | contains("main page_program.c:"))
        and ($text.locks | contains("ledger_lock") and contains("audit"))
        and (.[4].fragment | contains("event=wall&from="))'
    assert_json seen.json '.[4].text.longest | test("woken by page_program [0-9]+")'
}

@test "every function of Debian's programs has the totals of --format=json" {
    record_debian_programs
    pcap-agg -q --format=html run.pcs >run.html
    for event in cpu-clock off-cpu; do
        browse "run.html#event=$event" more
        pcap-agg -q --event=$event --sort=dso,symbol --children --format=json run.pcs >report.json
        # The page names code that has no name by its module, and adds a place to namesakes.
        assert_equal "$(jq -c '.[1] | [.modules, .functions] | transpose
                | map([.[0], (.[1][0] | sub("^\\[.*"; "") | sub(" \\(.*"; ""))] + .[1][1:])
                | sort[]' seen.json)" \
            "$(jq -c '.events[0].rows | map([(.dso // "" | sub(".*/"; "")),
                (.symbol // "" | sub("^\\[.*"; "")), .weight, .children_weight]) | sort[]' report.json)"
        assert_json seen.json '.[1].functions | length > 10'
    done
}

@test "a reduced recording and one with no samples still make a page" {
    phases
    pcap-agg --sort=comm,callchain --format=pcs run.pcs | pcap-agg --format=html >reduced.html
    browse reduced.html
    assert_json seen.json '.[0] | .samples == 1000 and (.text.header | contains("was reduced"))'
    echo '{"type": "end"}' | pcap-cat --format=pcs | pcap-agg -q --format=html >empty.html
    browse empty.html
    assert_json seen.json '.[0].text.header | contains("There are no samples")'
}
