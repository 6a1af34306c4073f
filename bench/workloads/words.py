"""Parsing, hashing, sorting and matching, as scripts do."""
import json
import random
import re

generator = random.Random(1)
for _ in range(6):
    rows = [{"id": i, "name": f"user{generator.randrange(9999)}"} for i in range(40000)]
    text = json.dumps(sorted(rows, key=lambda row: str(row["name"])))
    counts: dict[str, int] = {}
    for name in re.findall(r"user\d+", text):
        counts[name] = counts.get(name, 0) + 1
    assert len(json.loads(text)) == sum(counts.values())
