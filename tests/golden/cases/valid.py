"""Whole streams of version 1.0."""
import pathlib
import re

from builder import Payload, block, column, compress, order, raw_column, recording, strings, table
from second_reader import BACK, CONSTANT, DELTA, MATCH, PLAIN, SYNC

from .common import CLOCK, END, THREAD, UNKNOWN, new_epoch, sample, samples, two_epochs

SPEC = pathlib.Path(__file__).parents[3] / "spec/FORMAT.md"
CPU, PERIOD = 3, 6


def spec_example():
    listing = SPEC.read_text().partition(" An example")[2].split("```")[1]
    return bytes.fromhex("".join(re.findall(r"(?m)^(?: *[0-9a-f]{2}(?= |$))+", listing)))


def periods(values, encoding, **options):
    return block(samples(len(values), column(PERIOD, values, encoding, **options)))


def keyed_by_cpu(encoding):
    cpus = [0, 1, 0, 1, 65536, 65537, 2]  # 65,536 shares the slot of 0.
    return block(samples(7, column(PERIOD, [100, 900, 100, 901, 100, 901, 5], encoding,
                                   key=CPU + 1, keys=cpus), cpu=cpus))


def back_references():
    stacks = table("stack", 4, column(0, [0, 16, 17, 1], BACK, first_id=16), first_id=16,
                   frame=[1, 2, 3, 3])
    frames = table("frame", 3, first_id=1, offset=[0x10, 0x20, 0x30])
    return block(samples(2, frame=1, callers=[18, 19]) + stacks + frames)


def every_definition():
    payload, main = new_epoch(7)
    add = payload.add
    server = add("module", path="/nonexistent/server", identity_kind=1, identity="abcdef0123")
    modules = [add("module", path="/nonexistent/hashed", identity_kind=2, identity="5a" * 16),
               add("module", path="/nonexistent/doubted", identity_kind=3),
               add("module", path="[vdso]", kind=1),
               add("module", path="/nonexistent/perf-7.map", kind=3, space=1)]
    line = add("source", file="count.c", line=12)
    leaf = add("frame", module=server, offset=0x1104, address=0x400104,
               symbol=add("symbol", name="count", start=0x1100, size=32),
               source=add("source", caller=line, function="add", file="add.h", line=3))
    made_up = add("symbol", name="server+0x1200", start=0x1200, size=16, flags=2)
    caller = add("frame", module=server, offset=0x1205, flags=1, symbol=made_up)
    kernel = add("frame", module=add("module", path="[kernel.kallsyms]", kind=2), flags=2,
                 offset=0xffffffff81000010, symbol=add("symbol", name="schedule"))
    worker = add("thread", pid=7, tid=8, comm="worker", parent=main)
    region = add("region", kind=4, path="/nonexistent/server", space=1, start=0x402000,
                 pgoff=0x3000, major=8, minor=1, inode=2**40, generation=3, module=server,
                 base=0x3ff000, code_offset=0x1000)
    sample(payload, 1, worker, frame=leaf, callers=add("stack", parent=1, frame=caller),
           address=0x402048, origin=4, size=8, op=3, access=leaf, region=region,
           variable=add("symbol", name="stats", start=0x3040, size=64, flags=1),
           field="struct stats.hits")
    older = add("branch", from_=caller, to=leaf, flags=2 | 4, type=1)
    sample(payload, 2, main, frame=leaf, flags=3, weight=2**53 + 1, data_source=0x268100142,
           branches=add("branch", older=older, from_=leaf, to=caller, flags=1 | 8, cycles=7))
    add("event", id=1, name="off-cpu", unit="ns", role=2)
    sample(payload, 3, main, event=1, frame=kernel, state=2, peer=worker,
           peer_stack=add("stack", parent=2, frame=leaf))
    for number, module in enumerate(modules, 4):
        sample(payload, number, main, frame=add("frame", module=module, offset=0x40))
    add("end", time=9000)
    return block(payload.take())


def every_record():
    payload, thread = new_epoch(7)
    add = payload.add
    add("info", key="command", value="server --port 80")
    add("event", id=9, name="cycles", unit="events", flags=3, rate=999)
    add("fork", time=1, pid=7, tid=7, ppid=1, ptid=2, flags=1)
    add("comm", time=2, pid=7, tid=7, name="task7", flags=2)
    add("mmap2", time=3, pid=7, tid=7, start=0x400000, length=0x2000, pgoff=0x1000, prot=5,
        flags=16, path="/nonexistent/server", major=8, minor=1, inode=77, generation=3,
        identity_kind=1, identity="abcdef0123")
    add("mmap2", time=4, pid=UNKNOWN, tid=UNKNOWN, start=0xffffffff81000000, length=0x1000, prot=5,
        path="[kernel.kallsyms]")
    server = add("module", path="/nonexistent/server", identity_kind=1, identity="abcdef0123")
    sample(payload, 1, thread, cpu=3, frame=add("frame", module=server, offset=0x1504))
    add("switch", time=2000, thread=thread, cpu=3, flags=4 | 8)
    add("switch", time=3000, thread=thread, cpu=UNKNOWN)
    for reason in range(4):
        add("lost", time=4000, count=10 + reason, reason=reason, cpu=1)
    add("name", time=5000, module=server, symbol=add("symbol", name="late", start=0x1500, size=16))
    add("tick", time=6000)
    add("exit", time=7000, pid=7, tid=7, ppid=1, ptid=2)
    add("end", time=9000)
    return block(payload.take())


def every_enumeration():
    payload, thread = new_epoch(7)
    for role in range(8):
        payload.add("event", id=role + 1, name=f"role{role}", unit="events", role=role)
    frame = payload.add("frame", offset=0x1000)
    for value in range(6):
        payload.add("sample", thread=thread, count=1, period=value, frame=frame, callers=value,
                    mode=value, state=value, op=value % 4, origin=value, address=0x40 * value)
    for reason in range(10):
        sample(payload, reason, thread, no_address=reason)
    for kind in range(7):
        sample(payload, 10 + kind, thread, origin=1, address=0x1040,
               region=payload.add("region", kind=kind, start=0x1000))
    payload.add("end", time=20000)
    return block(payload.take())


def odd_strings():
    payload = Payload()
    for text in (b"", b"\xff\xfe", "é\n\"\\", SYNC):
        payload.add("info", key="command", value=text)
    payload.add("end")
    return block(payload.take())


def streams():
    payloads, epochs = two_epochs()
    two = samples(2, period=[5, 6])
    wide = [0, 1, 127, 128, 16384, 2**32, 2**63, 2**64 - 1, 3]
    return {
        "spec-example": spec_example(),
        "only-an-end": block(order("end") + table("end", 1)),
        "constant": block(samples(2, raw_column(PERIOD, CONSTANT, b"\xac\x02", key=99))),
        "plain": periods(wide, PLAIN),
        "padded-varints": block(samples(2, raw_column(PERIOD, PLAIN, b"\x85\x06\x80\x00"))),
        "delta": periods([10, 12, 7, 7, 2**64 - 1, 0, 2**63, 1], DELTA),
        "delta-own-key": periods([1, 2, 3, 1, 2, 4, 65537, 2], DELTA, key=PERIOD + 1),
        "delta-other-key": keyed_by_cpu(DELTA),
        "match": periods([0, 1, 2, 2, 9, 1, 0, 10, 2**63 + 10, 4], MATCH),
        "match-own-key": periods([1, 2, 3, 1, 2, 3, 2, 3], MATCH, key=PERIOD + 1),
        "match-other-key": keyed_by_cpu(MATCH),
        "constant-as-key": block(samples(
            3, column(PERIOD, [5, 6, 4], DELTA, key=CPU + 1, keys=[2] * 3), cpu=2)),
        "back": back_references(),
        "back-in-records": periods([0, 5, 1, 2], BACK),
        "time-goes-back": block(samples(3, time=[3000, 1000, 2000])),
        "empty-tables-and-blocks": recording(
            b"", strings() + table("sample", 0) + table("tick", 0, time=[]), two),
        "flags-on-known-parts": block(
            CLOCK + THREAD + order("event", "sample", "end") + END
            + table("sample", 1, column(PERIOD, [5], flags=1), flags=1, thread=1, count=1)),
        "every-definition": every_definition(),
        "every-record": every_record(),
        "every-enumeration": every_enumeration(),
        "odd-strings": odd_strings(),
        "zstd": block(two, codec=1),
        "zstd-without-size": block(two, codec=1, stored=compress(
            two, write_content_size=False, write_checksum=True)),
        "epochs": recording(*payloads, epochs=epochs),
        "joined": block(two) + recording(*payloads, epochs=epochs, codec=1) + spec_example(),
        "joined-to-itself": spec_example() * 2,
    }
