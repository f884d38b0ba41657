"""differential.py [FIRST_SEED [COUNT [MOST_ROWS]]]: awkward linear fits against an independent solver."""

import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "peers"))
from glm_differential import judge  # noqa: E402

first, count, most_rows = [*map(int, sys.argv[1:]), *[1000, 3000, 500_000][len(sys.argv) - 1 :]]
tally = Counter()
for seed in range(first, first + count):
    verdict = judge(seed, most_rows)
    tally[verdict.split()[0]] += 1
    if not verdict.islower():
        print(verdict, flush=True)
print(dict(tally))
sys.exit(not all(verdict.islower() for verdict in tally))
