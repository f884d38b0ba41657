"""The default network against closed-form ridge on noisy rows, and on clean and constant targets."""

import os
import subprocess
import unittest

import h5py
import numpy as np

from data_case import DataCase, write

TEST_ROWS = 3000


def ridge(x, y, test_x):
    """Its predictions, with the penalty of the least leave-one-out error."""
    u, s, vt = np.linalg.svd(x - x.mean(0), full_matrices=False)
    projected = u.T @ (y - y.mean())

    def left_out_error(penalty):
        shrink = s**2 / (s**2 + penalty)
        return np.mean(((y - y.mean() - u @ (shrink * projected)) / (1 - u**2 @ shrink - 1 / len(y))) ** 2)

    weight = vt.T @ (s / (s**2 + min(np.logspace(-3, 5, 33), key=left_out_error)) * projected)
    return y.mean() + (test_x - x.mean(0)) @ weight


def noisy_plane(rows, features, noise, seed=0):
    """Writes the rows, and gives ridge's held-out R²."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows + TEST_ROWS, features))
    y = 50 + x.sum(1) / features**0.5 + noise * rng.normal(size=len(x))
    write("train.h5", x=x[:rows], y=y[:rows])
    write("test.h5", x=x[rows:], y=y[rows:])
    return 1 - np.mean((y[rows:] - ridge(x[:rows], y[:rows], x[rows:])) ** 2) / y[rows:].var()


class DefaultNetwork(DataCase):
    def network(self, *words, **options):
        return self.train("train.h5", "--model", "mlp", "--threads", 1, *words, **options)

    def predict(self):
        self.scree("predict", "run.h5", "train.h5", "-o", "out.h5", "--overwrite")
        with h5py.File("out.h5") as file:
            return file["prediction"][:]

    def test_keeps_up_with_ridge(self):
        for rows, features, noise, slack in ((40, 3, 0.7, 0.05), (300, 10, 1, 0.02), (200, 10, 100, 0.02)):
            with self.subTest(rows=rows):
                ridge_r2 = noisy_plane(rows, features, noise)
                self.assertEqual(self.network()["rows"], rows)
                self.assertGreater(self.evaluate("test.h5")["r2"], ridge_r2 - slack)

    def test_with_validation_and_with_other_methods(self):
        ridge_r2 = noisy_plane(300, 10, 1)
        for words in (["--validation", "test.h5"], ["--optimizer", "sgd"], ["--loss", "huber"]):
            with self.subTest(words=words):
                self.network("--hidden", 32, *words)
                self.assertGreater(self.evaluate("test.h5")["r2"], ridge_r2 - 0.03)

    def test_fits_a_clean_target_closely(self):
        x = np.random.default_rng(0).random((1200, 2))
        y = np.sin(4 * x[:, 0]) * np.cos(3 * x[:, 1])
        write("train.h5", x=x[:200], y=y[:200])
        self.network()
        self.assertGreater(self.evaluate(write("test.h5", x=x[200:], y=y[200:]))["r2"], 0.998)

    def test_learns_a_class_of_three_rows(self):
        y = np.repeat([0, 1, 2], [60, 60, 3])
        write("train.h5", x=6 * np.eye(3)[y] + np.random.default_rng(0).normal(size=(len(y), 3)), y=y)
        self.network()
        np.testing.assert_array_equal(self.predict()[-3:], 2)

    def test_keeps_a_faint_signal_in_classes(self):
        leads = []
        for rng in map(np.random.default_rng, range(3)):
            x = rng.normal(size=(100 + TEST_ROWS, 20))
            y = (x.sum(1) / 3 + rng.logistic(size=len(x)) > 0).astype(int)
            write("train.h5", x=x[:100], y=y[:100])
            self.network()
            accuracy = self.evaluate(write("test.h5", x=x[100:], y=y[100:]))["accuracy"]
            leads.append(accuracy - np.mean((ridge(x[:100], y[:100], x[100:]) > 0.5) == y[100:]))
        self.assertGreater(np.mean(leads), -0.02)

    def test_takes_the_smallest_tables(self):
        for rows in (1, 2, 4):
            write("train.h5", x=np.arange(rows) + 0.5, y=np.arange(rows) + 0.5)
            self.network("--hidden", 2)
            self.assertAlmostEqual(self.predict().mean(), rows / 2, delta=0.1)

    def test_the_choice_is_stated_and_kept(self):
        noisy_plane(100, 4, 1)
        small = ("--hidden", 4, "--reproducible")
        whole = self.network(*small)
        self.assertIn(f"--l2 {whole['chosen_l2']:g} by cross-validation", whole["log"])
        given = self.network(*small, "--l2", whole["chosen_l2"])
        self.assertEqual((given["objective"], given.get("chosen_l2")), (whole["objective"], None))
        self.assertNotIn("chosen_l2", self.network(*small, "--epochs", 2))
        self.network(*small, "--stop-after", 100, ranks=2, status=75)
        self.scree("train", "train.h5", "--model", "mlp", *small, "--resume", "-o", "run.h5")
        self.assertIn(f"objective   {whole['objective']:.11g}", self.scree("info", "run.h5").stdout)

    def test_constant_targets_are_exact(self):
        x = np.random.default_rng(0).normal(size=(200, 3))
        write("train.h5", x=x, y=np.column_stack([np.full(200, 1e9 + 0.1), x[:, 0], np.zeros(200)]))
        for words in (["--optimizer", "soap"], ["--no-standardize"], ["--no-bias", "--loss", "huber"]):
            with self.subTest(words=words):
                self.network("--hidden", 8, "--epochs", 100, *words)
                np.testing.assert_array_equal(self.predict()[:, ::2], np.tile([1e9 + 0.1, 0], (200, 1)))
                self.assertGreater(self.evaluate("train.h5")["r2"], 0.99)
        write("train.h5", x=x, y=np.full(200, 7))
        self.network("--hidden", 4)
        np.testing.assert_array_equal(self.predict(), 7)
        by_library = subprocess.check_output([f"{os.environ['SCREE_BUILD']}/tests/examples/predict_threads", "run.h5"])
        self.assertEqual(set(by_library.split()), {b"7.000000"})


unittest.main()
