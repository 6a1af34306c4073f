#!/usr/bin/python3
"""Writes the streams of cases/ that have no file, and drafts the expectations that are missing.

It never changes a file. A draft is what the pcap-cat in PATH prints: read it before committing it.
"""
import json
import pathlib

from cases import damaged, future, invalid, valid
from check import JSONL, parse, run

HERE = pathlib.Path(__file__).parent


def draft(path):
    result = run(JSONL, path.read_bytes())
    records = parse(result.stdout.splitlines()) if result.returncode != 2 else []
    if result.returncode == 3 and "upstream" not in path.name:
        # The format leaves open what a filter says in the gap and end records that it adds.
        records = [{"type": record["type"]} if record["type"] in ("gap", "end") else record
                   for record in records]
    return "".join(json.dumps(line, separators=",:") + "\n"
                   for line in [result.returncode, *records])


def add(path, content):
    print(path)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)


def main():
    for module in (valid, invalid, damaged, future):
        for name, stream in module.streams().items():
            path = HERE / module.__name__.removeprefix("cases.") / f"{name}.pcs"
            if not path.exists():
                add(path, stream)
    for path in sorted(HERE.rglob("*.pcs")):
        if not path.with_suffix(".expected").exists():
            add(path.with_suffix(".expected"), draft(path).encode())


if __name__ == "__main__":
    main()
