#!/usr/bin/env bats
# pcap-inject on streams that are written by hand. Times are in milliseconds.

load support

# Turns lines such as "5 out 10" on standard input into JSON Lines. A sample's line is
# "TIME EVENT TID FUNCTION [MEMBERS]", and the others' "TIME KIND TID [MEMBERS]".
jsonl() {
    awk '
    BEGIN {
        split("cpu-clock sched:sched_switch sched:sched_waking sched:sched_stat_sleep blocked", names)
        split("clock leave wake slept found", words)
        for (i = 1; i <= 5; i++) { event[words[i]] = i - 1; name[words[i]] = names[i] }
    }
    function declare(word) {
        if (!declared[word]++)
            printf "{\"type\":\"event\",\"id\":%d,\"name\":\"%s\"%s}\n", event[word], name[word],
                word == "found" ? ",\"role\":\"blocked\"" : ""
    }
    $1 == "declare" { declare($2); next }
    $1 ~ /^[{]/ { print; next }
    $2 == "epoch" { # enough new threads to begin one
        for (i = 0; i < 17000; i++)
            printf "{\"type\":\"switch\",\"time\":%.0f,\"pid\":999,\"tid\":%d,\"out\":false}\n",
                $1 * 1e6, 1000 + i
        next
    }
    {
        members = sprintf("\"time\":%.0f", $1 * 1e6)
        if ($3 ~ /^[0-9]/) members = members ",\"pid\":" $3 ",\"tid\":" $3
        if ($NF ~ /^"/) members = members "," $NF
        if ($2 in event) {
            declare($2)
            printf "{\"type\":\"sample\",\"event\":%d,\"stack\":[{\"symbol\":\"%s\"},", event[$2], $4
            printf "{\"symbol\":\"main\"}],%s}\n", members
        } else if ($2 == "in" || $2 == "out") {
            printf "{\"type\":\"switch\",\"out\":%s,%s}\n", $2 == "out" ? "true" : "false", members
        } else {
            printf "{\"type\":\"%s\",%s}\n", $2, members
        }
    }'
}

stream() {
    jsonl | pcap-cat --format=pcs
}

# waits [KEY,...]: "SAMPLES MILLISECONDS KEYS" for each row of the stream on standard input.
waits() {
    pcap-agg -q --event=off-cpu --sort="${1:-tid,state,callchain}" --format=csv |
        awk -F, 'NR > 1 { gsub(/"/, ""); row = $2 " " $3 / 1e6
                          for (i = 6; i <= NF; i++) row = row " " ($i == "" ? "-" : $i)
                          print row }'
}

@test "a wait runs from the switch-out to the switch-in, per thread and on any CPU" {
    stream >in.pcs <<'END'
9 leave 1 sleep "state":"sleeping"
10 out 1 "cpu":0
20 leave 2 work
20 out 2 "preempt":true
25 in 2
30 out 2
37 in 2
110 in 1 "cpu":1
END
    assert_equal "$(pcap-inject in.pcs | waits)" "1 100 1 sleeping main;sleep
1 7 2 blocked [unknown stack]
1 5 2 preempted main;work"
}

@test "a wait that is open at the end counts until then, and an exited thread's does not" {
    stream >in.pcs <<'END'
10 out 1
20 exit 2
21 out 2
30 exit 3
40 fork 3 "ppid":1,"ptid":1
50 out 3
100 tick
END
    assert_equal "$(pcap-inject in.pcs | waits tid)" $'1 90 1\n1 50 3'
}

@test "a thread that was found asleep has waited since the recording began" {
    stream >in.pcs <<'END'
declare found
0 fork 1 "synthesized":true
0 fork 2 "synthesized":true
0 fork 3 "synthesized":true
0 fork 4 "synthesized":true
3 in 2
4 clock 3 work
5 found 1 stuck "state":"disk"
200 tick
END
    assert_equal "$(pcap-inject in.pcs | waits)" $'1 200 1 disk main;stuck\n1 3 2 - [unknown stack]'
}

@test "a long wait comes in parts, counts once, and belongs wholly to its waker" {
    stream >in.pcs <<'END'
0 comm 2 "name":"holder"
0 leave 1 lock
0 out 1
500 tick
1500 tick
2000 tick
2300 wake 2 unlock "peer":{"pid":1,"tid":1}
2400 in 1
END
    pcap-inject in.pcs >out.pcs
    assert_equal "$(pcap-cat --format=jsonl out.pcs |
        jq -c 'select(.type == "sample" and .period > 1000) | [.time, .period] | map(. / 1e6)' |
        xargs)" "[1500,1500] [2000,500] [2400,400]"
    assert_equal "$(waits waker,callchain <out.pcs)" "1 2400 holder in unlock main;lock"
}

@test "a stuck thread shows while its stream is still open" {
    mkfifo pipe
    start bash -c 'pcap-cat --format=pcs <pipe | pcap-inject -q >out.pcs'
    exec 5>pipe
    jsonl <<<$'0 out 1\n1500 tick' >&5
    shows_a_part() { [[ $(waits tid <out.pcs 2>/dev/null) == *" 1500 1" ]]; }
    await shows_a_part
    exec 5>&-
}

@test "loss and damage end waits at the last record before them" {
    local hole
    for hole in '900 lost "count":3' '900 gap'; do
        stream >in.pcs <<<$'10 out 1\n30 clock 2 work\n'"$hole"$'\n950 in 1\n960 out 1\n965 in 1' || true
        pcap-inject in.pcs >out.pcs 2>notes || (($? == 3))
        assert_equal "$(waits tid <out.pcs || true)" "2 25 1"
        assert_contains "$(<notes)" "ended 1 wait early"
    done
}

@test "a missing switch-in invents no time, and throttling ends no wait" {
    stream <<<$'10 out 1\n50 out 1\n55 lost "count":1,"reason":"throttled"\n60 in 1' >in.pcs
    assert_equal "$(pcap-inject in.pcs | waits tid)" "1 10 1"
}

@test "without switch records, the next sample or the next switch to the thread ends a wait" {
    stream >in.pcs <<'END'
10 leave 1 read
20 leave 2 poll
40 clock 1 work
70 leave 1 write "peer":{"pid":2,"tid":2}
75 exit 1
END
    assert_equal "$(pcap-inject in.pcs 2>notes | waits callchain)" \
        $'1 50 main;poll\n1 30 main;read\n1 5 main;write'
    assert_contains "$(<notes)" "2 waits had no switch-in record"
}

@test "sched_stat samples give the length, and the thread's last switch the stack" {
    stream >in.pcs <<'END'
10 leave 1 read
50 slept 2 wake "period":38000000,"state":"sleeping","peer":{"pid":1,"tid":1}
60 leave 1 poll
70 slept 2 wake "period":9000000,"state":"disk","peer":{"pid":1,"tid":1}
70 slept 2 wake "period":9000000,"state":"disk","peer":{"pid":1,"tid":1}
500 tick
END
    assert_equal "$(pcap-inject -s in.pcs | waits)" $'1 38 1 sleeping main;read\n1 9 1 disk main;poll'
}

@test "a sampled context switch event alone is nothing to pair" {
    stream >in.pcs <<'END'
{"type":"event","id":0,"name":"context-switches","rate":4000,"frequency":true}
{"type":"sample","time":5,"event":0,"pid":1,"tid":1}
{"type":"sample","time":900,"event":0,"pid":1,"tid":1}
END
    pcap-inject in.pcs >out.pcs 2>notes
    assert_contains "$(<notes)" "pcap-rec --off-cpu"
    assert_equal "$(pcap-cat --format=jsonl out.pcs)" "$(pcap-cat --format=jsonl in.pcs)"
}

@test "an open wait keeps its stack across epochs, and later events keep their samples" {
    stream >in.pcs <<'END'
1 leave 1 early
1 out 1
2 in 1
3 leave 1 read
3 out 1
5 wake 2 write "peer":{"pid":1,"tid":1}
6 epoch
9 in 1
END
    pcap-inject in.pcs >out.pcs
    assert_equal "$(waits callchain <out.pcs)" $'1 6 main;read\n1 1 main;early'
    assert_contains "$(waits waker <out.pcs)" "in write"
    assert_equal "$(pcap-agg --event=sched:sched_waking --format=csv out.pcs)" \
        "$(pcap-agg --event=sched:sched_waking --format=csv in.pcs)"
}

@test "each of several recordings is paired by itself, and only once" {
    stream <<<$'10 out 1\n30 tick' >a.pcs
    stream <<<$'50 in 1\n60 out 1\n61 in 1' >b.pcs
    pcap-inject a.pcs >done.pcs
    cat a.pcs b.pcs done.pcs | pcap-inject >once.pcs
    assert_equal "$(waits tid <once.pcs)" "3 41 1"
    pcap-inject once.pcs >twice.pcs
    cmp once.pcs twice.pcs
}

@test "random switches add up to the time that each thread was off the CPU" {
    awk 'BEGIN {
        srand(5)
        for (step = 0; step < 3000; step++) {
            time += int(rand() * 9) + 1; tid = int(rand() * rand() * 200) + 1
            if (step % 250 == 0) print time, step != 1500 ? "tick" : "epoch"
            if (tid in since) {
                print time, "in", tid; total[key[tid]] += time - since[tid]; delete since[tid]
            } else {
                name = "f" int(rand() * 5); key[tid] = tid " main;" name; count[key[tid]]++
                print time, "leave", tid, name; print time, "out", tid; since[tid] = time
            }
        }
        print ++time, "tick"
        for (tid in since) total[key[tid]] += time - since[tid]
        for (row in total) print count[row], total[row], row >"expected"
    }' | stream >in.pcs
    assert_equal "$(pcap-inject in.pcs | waits tid,callchain | sort)" "$(sort expected)"
}

@test "ten times the dead tasks take no more memory" {
    need_plain_build
    peak_for() {
        awk -v count="$1" 'BEGIN {
            print "declare found"
            for (tid = 2; tid < count; tid++) {
                print 2 * tid, "fork", tid "\n" 2 * tid + 1, "in", tid
                print 2 * tid + 1, "exit", tid "\n" 2 * tid + 1, "out", tid
            }
        }' | stream | /usr/bin/time -f %M -o peak pcap-inject -q >/dev/null
        cat peak
    }
    local few many
    few=$(peak_for 9000)
    many=$(peak_for 90000)
    ((many < few * 12 / 10)) || fail "$few KiB grew to $many KiB"
}

@test "time that a filter has cut off is not taken for a wait" {
    stream >in.pcs <<'END'
declare found
0 fork 1
1 in 1
500 out 1
600 in 1
700 out 1
730 in 1
END
    pcap-cat --time=0.55, --format=pcs in.pcs | pcap-inject 2>notes >out.pcs
    assert_equal "$(waits tid <out.pcs)" "1 30 1"
    assert_contains "$(<notes)" "filter after pcap-inject"
}

@test "--time counts the part of each wait that lies within it, in every tool" {
    stream <<'END' | pcap-inject -q >waits.pcs
0 out 1
0 out 2
0 out 3
100 in 3
250 in 2
390 out 2
500 out 3
900 in 1
900 in 2
900 in 3
END
    local expected=$'1 200 1\n2 60 2' format
    assert_equal "$(pcap-agg --time=0.2,0.4 --sort=tid --format=pcs waits.pcs | waits tid)" "$expected"
    for format in pcs jsonl; do
        pcap-cat --time=0.2,0.4 --format=$format waits.pcs | pcap-cat --format=pcs >part.pcs
        assert_equal "$(waits tid <part.pcs)" "$expected"
    done
}
