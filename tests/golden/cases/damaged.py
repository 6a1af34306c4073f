"""Streams that lost something, named for the rule that says what survives."""
from builder import block, blocks, order, table

from .common import END, new_epoch, sample, samples, two_epochs


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1:]


def lost_event():
    payload, thread = new_epoch(7)
    first = payload.take()
    payload.add("event", id=1, name="page-faults", unit="events")
    lost = payload.take()
    sample(payload, 1, thread, event=1)
    sample(payload, 2, thread)
    payload.add("end", time=9000)
    return b"".join(blocks(first, lost, payload.take())[::2])


def refused_after_holes(payload, epoch):
    """Its last block has a sample that would survive, were the block not refused."""
    return block(b"", sequence=1, recording=1) + block(payload, 2, epoch, recording=1)


def gap_from_upstream():
    payload, thread = new_epoch(7)
    sample(payload, 1, thread)
    payload.add("gap", time=1500, reason=1, offset=4096, bytes=52, detail="a.pcs")
    sample(payload, 2, thread)
    payload.add("end", time=9000)
    return block(payload.take())


def streams():
    payloads, epochs = two_epochs()
    a, b, c, d, e = blocks(*payloads, epochs=epochs)
    zipped = blocks(*payloads, epochs=epochs, codec=1)
    other = block(samples(1, period=99))
    inner = block(order("end") + END, recording=1)
    return {
        "7.1-garbage-first": b"\0garbage" + other,
        "7.1-garbage-last": other + b"garbage",
        "7.1-garbage-between-blocks": a + b"garbage" + a[:20] + b + c + d + e,
        "7.1-garbage-between-recordings": other + b"garbage\n" + other,
        "7.1-bad-header": a + flipped(b, 13) + c + d + e,
        "7.1-bad-payload": a + flipped(b, 60) + c + d + e,
        "7.1-bad-zstd-payload": b"".join([zipped[0], flipped(zipped[1], 60), *zipped[2:]]),
        "7.1-size-not-trusted": a + b[:56] + c + d + e,
        "7.1-block-inside-bad-block": flipped(block(table(99, 0) + inner), 52),
        "7.2-sync-one-byte-wrong": flipped(other, 1),
        "7.2-start-of-sync": other[:3],
        "7.3-cut-in-header": a + b[:30],
        "7.3-cut-in-payload": a + b[:-1],
        "7.3-cut-between-blocks": a + b,
        "7.3-cut-then-another": a + b[:60] + other,
        "7.3-first-block-again": a + a + b + c + d + e,
        "7.3-another-recording-value": a + block(samples(1, period=99), sequence=1),
        "7.4-repeated-block": a + b + b + c + d + e,
        "7.4-swapped-blocks": a + c + b + d + e,
        "7.4-last-block-again": a + b + c + d + e + e,
        "7.5-missing-block": a + c + d + e,
        "7.5-missing-first-block": b + c + d + e,
        "7.5-missing-start-of-epoch": a + b + c + e,
        "7.5-missing-event": lost_event(),
        "7.5-holes-end-with-epoch": refused_after_holes(samples(2, frame=[1, 0]), epoch=1),
        "7.5-no-cycle-among-holes": refused_after_holes(
            samples(1) + table("stack", 1, first_id=20, parent=20), epoch=0),
        "7.6-gap-from-upstream": gap_from_upstream(),
    }
