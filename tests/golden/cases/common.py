"""Pieces that several kinds of golden stream are made of."""
from builder import Payload, order, strings, table

UNKNOWN = 2**32 - 1
CLOCK = strings("cpu-clock", "ns") + table("event", 1, name=1, unit=2, role=1)
THREAD = table("thread", 1, first_id=1, pid=7, tid=7)
END = table("end", 1, time=9000)


def samples(rows, *columns, before=(), **named):
    """A whole recording's payload: an event, a thread, records `before`, samples and the end."""
    return (CLOCK + THREAD + table("sample", rows, *columns, thread=1, count=1, **named) + END
            + order("event", *before, *["sample"] * rows, "end"))


def new_epoch(pid):
    """Gives a payload that has the event, and the id of a thread in it."""
    payload = Payload()
    payload.add("event", name="cpu-clock", unit="ns", role=1)
    return payload, payload.add("thread", pid=pid, tid=pid, comm=f"task{pid}")


def function(payload, name):
    return payload.add("frame", offset=0x1000, symbol=payload.add("symbol", name=name))


def sample(payload, number, thread, **more):
    """Its period is its number, which tells the survivors of damage apart."""
    payload.add("sample", time=number * 1000, period=number, thread=thread, mode=2, count=1, **more)


def two_epochs():
    """Gives five payloads and their epochs. Samples are named for the block of their frame."""
    payload, thread = new_epoch(7)
    first = function(payload, "of_block_0")
    sample(payload, 1, thread, frame=first)
    payloads = [payload.take()]
    second = function(payload, "of_block_1")
    outer = payload.add("stack", parent=1, frame=second)
    sample(payload, 2, thread, frame=second)
    payloads.append(payload.take())
    third = function(payload, "of_block_2")
    sample(payload, 3, thread, frame=first)
    sample(payload, 4, thread, frame=second)
    sample(payload, 5, thread, frame=third)
    sample(payload, 6, thread, frame=third, callers=payload.add("stack", parent=outer, frame=first))
    payloads.append(payload.take())
    payload, thread = new_epoch(8)
    fourth = function(payload, "of_block_3")
    sample(payload, 7, thread, frame=fourth)
    payloads.append(payload.take())
    sample(payload, 8, thread, frame=fourth)
    payload.add("end", time=9000)
    return payloads + [payload.take()], [0, 0, 0, 1, 1]
