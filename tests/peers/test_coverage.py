"""95% intervals hold the truth as often as they say. tests/slow/intervals.sh judges each case closely."""

import unittest

import numpy as np

from interval_coverage import CASES, covered


class Coverage(unittest.TestCase):
    def test_every_loss_with_weights_in_any_units(self):
        hits = {case: covered(case, fits=3, rows=1000, features=20) for case in CASES}
        for case, found in hits.items():
            self.assertGreater(found.mean(), 0.82, case)  # by chance, under one case in 10,000
        self.assertAlmostEqual(np.concatenate(list(hits.values())).mean(), 0.95, delta=0.02)


if __name__ == "__main__":
    unittest.main()
