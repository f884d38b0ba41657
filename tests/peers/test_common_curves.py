"""From a start of all ones, common curves reach their best fit in any units. tests/slow has thousands."""

import unittest

from curves import find_misses


class CommonCurves(unittest.TestCase):
    def test_98_in_100_reach_the_best_fit(self):
        misses = find_misses(range(60))
        self.assertLessEqual(len(misses), 1, misses)


if __name__ == "__main__":
    unittest.main()
