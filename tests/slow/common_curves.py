"""Common curves in any units, from a start of all ones:

tests/launch.sh build /usr/bin/python3 "$PWD/tests/slow/common_curves.py" [COUNT]
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "peers"))
from curves import find_misses

count = int(sys.argv[1]) if sys.argv[1:] else 3000
misses = find_misses(range(10_000, 10_000 + count))
print(*misses, f"{count - len(misses)} of {count} reach the best fit", sep="\n")
sys.exit(len(misses) > 0.02 * count)
