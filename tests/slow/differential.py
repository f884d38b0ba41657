"""differential.py [FIRST_SEED [COUNT [MOST_ROWS]]]: awkward linear fits against an independent solver."""

import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "peers"))
from glm_differential import judge  # noqa: E402

first, count, most_rows = [*map(int, sys.argv[1:]), *[1000, 3000, 500_000][len(sys.argv) - 1 :]]
tally, slowest = Counter(), (0, first)
for seed in range(first, first + count):
    began = time.monotonic()
    verdict = judge(seed, most_rows)
    slowest = max(slowest, (round(time.monotonic() - began), seed))
    tally[verdict.split()[0]] += 1
    if not verdict.islower():
        print(verdict, flush=True)
print(dict(tally), "The slowest took {} s, with its reference: seed {}.".format(*slowest))
sys.exit(not all(verdict.islower() for verdict in tally))
