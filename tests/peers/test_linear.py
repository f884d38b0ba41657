"""Linear models against NumPy and SciPy, on the kinds of data that trip solvers up."""

import json
import os
import subprocess
import unittest

import h5py
import numpy as np
import scipy.optimize
import scipy.sparse
from scipy.special import expit, softmax

RULES = ["gd", "sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam", "adamw"]
SOLVERS = ["auto", "lbfgs", "newton", "newton-cg", "gauss-newton", "lm", "fista", "prox-newton"]
MODELS = ["linear", "logistic", "softmax", "poisson"]


def save(x, y, **more):
    with h5py.File("data.h5", "w") as file:
        file.update({"y": y, **more})
        if scipy.sparse.issparse(x):
            file.update({"x/data": x.data, "x/indices": x.indices, "x/indptr": x.indptr})
            file["x"].attrs["shape"] = x.shape
        else:
            file["x"] = x


def run(flags, ranks=0, status=0):
    launcher = ["mpirun", "-n", str(ranks)] if ranks else []
    leaks = {"ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":detect_leaks=0"} if ranks else {}
    command = [*launcher, os.environ["SCREE"], "train", "data.h5", "-o", "run.h5", "--json"]
    command += [] if "--resume" in flags else ["--overwrite"]
    done = subprocess.run(command + flags.split(), env=os.environ | leaks, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, f"{flags}: status {done.returncode}: {done.stderr}{done.stdout}"
    return done


def fit(flags, ranks=0, status=0):
    """The weights with the biases as a last column, and the summary."""
    summary = json.loads(run(flags, ranks, status).stdout)
    with h5py.File("run.h5") as file:
        weight = file["params/weight"][:]
        bias = file["params/bias"][:] if "params/bias" in file else np.zeros(len(weight))
    return np.column_stack([weight, bias]), summary


def with_ones(x):
    return np.column_stack([x, np.ones(len(x))])


def make(model, rows=300, features=6, seed=0):
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(rows, features)) + rng.normal(size=(rows, 1))) * (rng.random((rows, features)) < 0.6)
    z = x @ rng.normal(0, features**-0.5, (features, 3))
    targets = {
        "linear": z[:, 0] + rng.normal(size=rows) + 2,
        "logistic": rng.random(rows) < expit(z[:, 0]),
        "softmax": np.argmax(z + rng.gumbel(size=z.shape), 1),
        "poisson": rng.poisson(np.exp(z[:, 0] / 2)),
    }
    return x, targets[model].astype(float)


def gradient(model, x, y, params):
    z = with_ones(x) @ params.T
    if model == "softmax":
        slope = softmax(z, 1) - np.eye(len(params))[y.astype(int)]
    else:
        response = {"linear": np.array, "logistic": expit, "poisson": np.exp}[model](z)
        slope = (response - y.reshape(z.shape)) * (2 / len(params) if model == "linear" else 1)
    return slope.T @ with_ones(x) / len(y)


def assert_minimum(model, x, y, params, l2=0.0, l1=0.0, tolerance=1e-8):
    """No parameter has a slope that the l1 term cannot cancel, in its column's own units."""
    slopes, weight = gradient(model, x, y, params), params[:, :-1]
    smooth = slopes[:, :-1] + l2 * weight
    slopes[:, :-1] = np.where(weight == 0, np.maximum(abs(smooth) - l1, 0), smooth + l1 * np.sign(weight))
    np.testing.assert_allclose(slopes / np.sqrt(np.mean(with_ones(x) ** 2, 0) + l2 + l1), 0, atol=tolerance)


class RawData(unittest.TestCase):
    def test_scales_that_differ_by_a_million(self):
        for model in MODELS:
            x, y = make(model)
            x = (x + 1) * np.logspace(-3, 3, 6)
            save(x, y)
            for method in SOLVERS if model == "logistic" else ["auto", "lbfgs", "newton-cg"]:
                with self.subTest(model=model, method=method):
                    params, _ = fit(f"--model {model} --optimizer {method}")
                    assert_minimum(model, x, y, params)
                    if model == "softmax":
                        np.testing.assert_allclose(params.sum(0), 0, atol=1e-9)

    def test_a_line_through_timestamps(self):
        seconds = np.arange(200.0) * 3
        y = 0.01 * seconds + np.random.default_rng(0).normal(size=200)
        slope, intercept = np.polyfit(seconds, y, 1)
        save(seconds[:, None] + 1.7e9, y)
        for method in ["auto", "lbfgs", "gd"]:
            params, _ = fit(f"--optimizer {method}")
            np.testing.assert_allclose(params[0], [slope, intercept - 1.7e9 * slope], rtol=1e-8)

    def test_units_of_the_target_change_nothing(self):
        x, y = make("linear")
        expected = np.linalg.lstsq(with_ones(x), y, rcond=None)[0]
        for factor, offset in [(1e-9, 0), (1e9, 0), (1, 1.7e9)]:
            save(x, factor * y + offset)
            for method in ["auto", "lbfgs"]:
                params, _ = fit(f"--model linear --optimizer {method}")
                np.testing.assert_allclose((params[0] - np.eye(7)[6] * offset) / factor, expected, atol=1e-6)

    def test_weights_delete_and_repeat_rows(self):
        for model in MODELS:
            x, y = make(model)
            times = np.arange(len(y)) % 3
            save(np.where(times[:, None] == 0, 1e6 * x, x), y, w=times)
            params, _ = fit(f"--model {model} --weights w")
            assert_minimum(model, x.repeat(times, 0), y.repeat(times), params)

    def test_one_shard_with_far_larger_targets(self):
        x, y = make("linear")
        y[200:] *= 1000
        save(x, y)
        for flags in ["", "--optimizer lbfgs --steps 2", "--optimizer adam --batch 32 --epochs 2"]:
            alone, spread = (fit(f"--model linear {flags}", ranks)[0] for ranks in [0, 3])
            np.testing.assert_allclose(spread, alone, rtol=1e-9)

    def test_repeated_and_constant_columns_are_named(self):
        x, y = make("linear", features=3)
        x = np.column_stack([x, x[:, 1], np.full(len(x), 14.62)])
        save(x, y)
        for method in ["auto", "lbfgs"]:
            params, summary = fit(f"--optimizer {method}")
            assert_minimum("linear", x, y, params)
            for column in ["x[1]", "x[3]", "x[4]"]:
                self.assertIn(column, " ".join(summary["notes"]))


class Models(unittest.TestCase):
    def test_several_outputs_and_no_bias(self):
        x, y = make("linear")
        y = np.column_stack([y, 100 * y**2])
        save(x, y)
        for method in ["auto", "lbfgs"]:
            params, _ = fit(f"--no-bias --optimizer {method}")
            np.testing.assert_allclose(params[:, :-1].T, np.linalg.lstsq(x, y, rcond=None)[0], rtol=1e-7)

    def test_robust_losses(self):
        x, y = make("linear")
        y[::10] += 50
        save(x, y)
        exact = {"f_scale": 0.5, "xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15}
        for loss in ["huber", "cauchy"]:
            peer = scipy.optimize.least_squares(lambda p: with_ones(x) @ p - y, np.zeros(7), loss=loss, **exact)
            params, summary = fit(f"--loss {loss} --loss-scale 0.5")
            np.testing.assert_allclose(params[0], peer.x, atol=1e-6)
            self.assertAlmostEqual(summary["objective"], 2 * peer.cost / len(y), 10)

    def test_error_bars_of_a_logistic_fit(self):
        x, y = make("logistic")
        x = x * 50 + 1000
        save(x, y)
        params, summary = fit("")
        p = expit(with_ones(x) @ params[0])
        covariance = np.linalg.inv(with_ones(x).T * (p * (1 - p)) @ with_ones(x))
        errors = [row["std_error"] for row in summary["coefficients"]]
        np.testing.assert_allclose(errors, np.sqrt(np.diag(covariance)), rtol=1e-6)

    def test_separated_classes(self):
        x, _ = make("logistic", rows=60, features=2)
        save(x, x[:, 0] + x[:, 1] > 0.1)
        for method in [*SOLVERS, "gd", "adam", "nelder-mead"]:
            with self.subTest(method):
                self.assertIn("perfectly separated", fit(f"--optimizer {method}", status=3)[1]["stop_reason"])
        self.assertIn("perfectly separated", fit("--steps 1", status=3)[1]["stop_reason"])
        for flags in ["--optimizer adam --epochs 1", "--optimizer sgd --batch 8 --lr 1e-3 --steps 2"]:
            self.assertIn("perfectly separated", fit(flags)[1]["notes"][0])
        self.assertEqual(fit("--l2 1e-4")[1]["status"], "converged")

    def test_targets_that_do_not_suit_the_model(self):
        x, y = make("softmax")
        save(x, y - 1)
        self.assertIn("--model softmax", run("--model logistic", status=1).stderr)
        self.assertIn("negative", run("--model poisson", status=1).stderr)


class PenaltiesAndBounds(unittest.TestCase):
    def test_lasso_and_elastic_net(self):
        for model in MODELS:
            x, y = make(model, features=12)
            x *= np.logspace(-2, 2, 12)
            save(x, y)
            for method, l2 in [("auto", 0), ("auto", 0.1), ("fista", 0.01)]:
                with self.subTest(model=model, method=method, l2=l2):
                    params, _ = fit(f"--model {model} --optimizer {method} --l1 0.03 --l2 {l2}")
                    assert_minimum(model, x, y, params, l2, 0.03, 1e-7)
                    self.assertIn(0, params)

    def test_non_negative_least_squares(self):
        x, y = make("linear", features=12)
        x = (x + 3) * np.logspace(-3, 3, 12)
        save(x, y)
        expected = scipy.optimize.nnls(x - x.mean(0), y - y.mean())[0]
        self.assertIn(0, expected)
        for method in ["auto", "fista", "lbfgs", "newton"]:
            np.testing.assert_allclose(fit(f"--bounds 0: --optimizer {method}")[0][0, :-1], expected, rtol=1e-6)
        np.testing.assert_allclose(fit("--bounds 0: --no-bias")[0][0, :-1], scipy.optimize.nnls(x, y)[0], rtol=1e-6)


class MoreColumnsThanRows(unittest.TestCase):
    def test_ridge_is_within_the_tolerance(self):
        """Only the penalty bends J in most directions, where a gap is easily overlooked."""
        rng = np.random.default_rng(0)
        x, y = rng.normal(size=(400, 1500)), rng.normal(size=400)
        rare = x * (rng.random(x.shape) < 1 / np.sqrt(np.arange(1, 1501) * 3))
        for rows, form, l2 in [
            (x, np.array, 1e-3),
            (x.cumsum(1), np.array, 1e-2),
            (rare, scipy.sparse.csr_matrix, 1e-6),
        ]:
            centred, target = rows - rows.mean(0), y - y.mean()
            least = l2 / 2 * target @ np.linalg.solve(centred @ centred.T + l2 * 200 * np.eye(400), target)
            save(form(rows), y)
            for method in ["auto", "newton-cg", "prox-newton", "fista"] if rows is x else ["auto"]:
                with self.subTest(l2=l2, method=method):
                    _, summary = fit(f"--l2 {l2} --tol 1e-6 --optimizer {method}")
                    np.testing.assert_allclose(summary["objective"], least, rtol=2e-6)
                    self.assertTrue(method != "auto" or summary["passes"] < 300)

    def test_an_l2_penalty_on_correlated_columns(self):
        for model in MODELS:
            x, y = make(model, rows=60, features=400)
            x, times = x.cumsum(1) + 20, np.arange(60) % 3
            save(x, y, w=times)
            params, _ = fit(f"--model {model} --l2 0.01 --weights w", ranks=2)
            assert_minimum(model, x.repeat(times, 0), y.repeat(times), params, 0.01)

    def test_a_penalty_that_rounding_hides_beside_the_rows(self):
        x, y = make("linear", rows=30, features=2500)
        save(x := x.cumsum(1), y)
        left, values, _ = np.linalg.svd(x - x.mean(0), full_matrices=False)
        least = 5e-7 * np.sum((left.T @ (y - y.mean())) ** 2 / (values**2 + 15e-6))
        _, summary = fit("--l2 1e-6 --tol 1e-6")
        np.testing.assert_allclose(summary["objective"], least, rtol=2e-6)
        self.assertLess(summary["passes"], 100)

    def test_lasso_and_elastic_net(self):
        for model in MODELS:
            x, y = make(model, rows=150, features=1500)
            for form, l1, l2 in [("raw", 0.1, 0), ("raw", 0.003, 0), ("f4", 0.01, 0.1), ("sparse", 0.01, 0)]:
                with self.subTest(model=model, form=form, l1=l1):
                    rows = (x + 3) * np.logspace(-1, 1, 1500) if form == "raw" else x.astype("f4")
                    save(scipy.sparse.csr_matrix(rows) if form == "sparse" else rows, y)
                    params, _ = fit(f"--model {model} --l1 {l1} --l2 {l2}")
                    assert_minimum(model, rows, y, params, l2, l1, 1e-7)

    def test_a_support_as_large_as_the_rows_takes_few_passes(self):
        x, y = make("linear", rows=300, features=2000)
        save(x, y)
        params, summary = fit("--l1 0.002")
        assert_minimum("linear", x, y, params, l1=0.002)
        self.assertGreater(np.count_nonzero(params), 280)
        self.assertLess(summary["passes"], 80)

    def test_spectra_with_little_noise(self):
        rng = np.random.default_rng(0)
        peaks, amounts = np.exp(-(((np.linspace(0, 1, 600) - rng.random((20, 1))) / 0.05) ** 2)), rng.random((80, 20))
        x, y = amounts @ peaks + rng.normal(0, 1e-3, (80, 600)), amounts[:, 0] + rng.normal(0, 0.01, 80)
        save(x, y)
        params, summary = fit("--l1 1e-6")
        assert_minimum("linear", x, y, params, l1=1e-6, tolerance=1e-11)
        self.assertLess(summary["passes"], 100)

    def test_several_outputs_weights_and_repeated_columns(self):
        x, y = make("linear", rows=90, features=500)
        x, y, times = np.tile(x, 2), np.column_stack([y, y**2]), np.arange(90) % 3
        save(x, y, w=times)
        params, _ = fit("--weights w --l1 0.01")
        assert_minimum("linear", x.repeat(times, 0), y.repeat(times, 0), params, l1=0.01)

    def test_bounds(self):
        x, y = make("linear", rows=100, features=800)
        save(x := abs(x), y)
        for low, high in [(0, np.inf), (0.001, 0.013)]:
            params, summary = fit(f"--no-bias --bounds {low}:{high}")
            peer = scipy.optimize.lsq_linear(x, y, (low, high), "bvls", tol=1e-14)
            np.testing.assert_allclose(summary["objective"], 2 * peer.cost / len(y), rtol=1e-11, atol=1e-18)
            self.assertIn(low, params[0, :-1])

    def test_ranks_and_stops_change_nothing(self):
        for model, sparse, penalty in [
            ("linear", False, "l1"),
            ("logistic", False, "l1"),
            ("softmax", False, "l1"),
            ("linear", True, "l1"),
            ("poisson", False, "l2"),
        ]:
            x, y = make(model, rows=100, features=1200)
            save(scipy.sparse.csr_matrix(x) if sparse else x, y)
            flags = f"--model {model} --{penalty} 0.01 --reproducible"
            unbroken, summary = fit(flags)
            run(f"{flags} --stop-after 2", status=75)
            for _ in range(4):
                run(f"{flags} --stop-after 1 --resume", status=75)
            resumed, resumed_summary = fit(f"{flags} --resume", ranks=3)
            np.testing.assert_array_equal(resumed, unbroken)
            self.assertEqual(resumed_summary["passes"], summary["passes"])


class Sizes(unittest.TestCase):
    def test_sparse_rows_give_the_dense_result(self):
        x, y = make("softmax")
        choices = SOLVERS + [f"{rule} --lr 0.05 --batch 32 --epochs 2" for rule in RULES]
        results = []
        for rows in [x, scipy.sparse.csr_matrix(x)]:
            save(rows, y)
            results.append([fit(f"--l2 0.01 --optimizer {choice}")[0] for choice in choices])
        for choice, dense, sparse in zip(choices, *results, strict=True):
            np.testing.assert_allclose(sparse, dense, atol=1e-7, err_msg=choice)

    def test_samples_lead_to_the_minimum_of_all_rows(self):
        for model, l1 in [("linear", 0), ("linear", 0.01), ("logistic", 0), ("softmax", 0), ("poisson", 0)]:
            x, y = make(model, rows=40_000, features=20)
            x[:, 0] = np.arange(len(y)) % 2000 == 7  # too rare for a sample
            x = x.astype("f4")
            save(x, y)
            with self.subTest(model=model, l1=l1):
                params, summary = fit(f"--model {model} --l1 {l1} --optimizer {'auto' if l1 else 'lbfgs'}")
                assert_minimum(model, x, y, params, l1=l1)
                self.assertLess(summary["passes"], 50)

    def test_samples_ignore_the_ranks(self):
        for rows, features, flags in [(40_000, 20, "--l2 1e-4"), (6000, 420, "--l2 1e-4"), (6000, 420, "--l1 1e-5")]:
            save(*make("softmax", rows, features))
            alone, spread = (fit(f"{flags} --reproducible --tol 1e-12", ranks)[0] for ranks in [0, 4])
            np.testing.assert_array_equal(spread, alone)

    def test_rules_find_a_rate_for_batches(self):
        x, y = make("linear", rows=4000)
        x, y = (x + 5) * np.logspace(-3, 3, 6), 1e5 * y
        save(x, y)
        least = np.linalg.lstsq(with_ones(x), y, rcond=None)[1][0] / len(y)
        for rule in RULES:
            with self.subTest(rule):
                self.assertLess(fit(f"--optimizer {rule} --batch 64")[1]["objective"], 1.002 * least)


if __name__ == "__main__":
    unittest.main()
