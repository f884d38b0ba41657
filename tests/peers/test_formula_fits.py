"""Formula fits from poor starts, of counts and labels, and with no minimum, against SciPy and closed forms."""

import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize
from scipy.special import expit, ndtr, xlogy

from fitting import fit, run

PEAK = "y = a*exp(-((x - m)/s)^2) + c"
ONES = "a=1,m=1,s=1,c=1"
POISSON, LABELS = ("--loss", "poisson"), ("--loss", "cross-entropy")


def fit_formula(formula, start, x, y, *options, status=0, **columns):
    return fit({"x": x, "y": y} | columns, "--formula", formula, "--init", start, *options, status=status)


def values(summary):
    return np.array(list(summary["params"].values()))


def notes(summary):
    return " ".join(summary.get("notes", []))


def peak(x, a, m, s, c):
    return a * np.exp(-(((x - m) / s) ** 2)) + c


def least(objective, start):
    """In units of the start, by a method that shares nothing with Scree's."""
    options = {"xatol": 1e-9, "fatol": 1e-14, "maxfev": 20_000}
    return optimize.minimize(lambda u: objective(u * start), np.ones(len(start)), method="Nelder-Mead", options=options)


class Starts(unittest.TestCase):
    def setUp(self):
        self.random = np.random.default_rng(0)
        self.x, self.truth = self.random.uniform(0, 1e4, 400), np.array([5, 3000, 300, 1.0])
        self.y = peak(self.x, *self.truth) + self.random.normal(size=400) / 10

    def test_plateaus_overflows_and_valleys_to_infinity(self):
        grid, times = np.arange(36.0, 73), np.arange(50.0, 951, 60)
        doses, responses = np.arange(400, 1601, 200), [0, 0, 0.13, 0.35, 0.75, 0.89, 0.91]
        run = fit_formula("y = 1/(1+exp(-b*(x-a)))", "a=1,b=1", doses, responses)
        assert_allclose(7 * run["objective"], 0.0080442, rtol=1e-5)
        run = fit_formula("y = a*exp(-b*x)+c", "a=1,b=1,c=1", grid, 2 * np.exp(0.1 * grid) - 170)
        assert_allclose(values(run), [2, -0.1, -170], rtol=1e-10)
        self.assertIn("search", notes(run))
        run = fit_formula("y = a*exp(b*x)+c", "a=1,b=1,c=1", times, 4000 * np.exp(-0.005 * times) + 30)
        assert_allclose(values(run), [4000, -0.005, 30], rtol=1e-10)
        self.assertIn("overflows", notes(run))

    def test_one_start_keeps_the_nearest_minimum(self):
        x = np.linspace(0, 30, 300)
        y = np.sin(1.759 * x)
        nearest = optimize.minimize_scalar(lambda a: np.mean((np.sin(a * x) - y) ** 2), (1.49, 1.5, 1.53), tol=1e-12).x
        assert_allclose(values(fit_formula("y = sin(a*x)", "a=1.5", x, y, "--starts", "1")), nearest, rtol=1e-7)
        assert_allclose(values(fit_formula("y = sin(a*x)", "a=1.5", x, y)), 1.759, rtol=1e-12)

    def test_the_search_keeps_to_the_objective(self):
        w = self.random.integers(0, 4, 400) * 1.0
        spoilt = self.y + 1e3 * (np.arange(400) < 12)

        def squares(p, y=self.y):
            return (peak(self.x, *p) - y) ** 2

        def huber(p):
            return np.mean(
                np.where(squares(p, spoilt) < 0.04, squares(p, spoilt), 0.4 * squares(p, spoilt) ** 0.5 - 0.04)
            )

        cases = [
            (np.where(w > 0, self.y, 1e9), "--weights w", lambda p: np.average(squares(p), weights=w)),
            (self.y, "--sigma e", lambda p: np.average(squares(p), weights=(1 + w) ** -2)),
            (self.y, "--l2 1e-9", lambda p: np.mean(squares(p)) + 0.5e-9 * p @ p),
            (self.y, "--l1 1e-6", lambda p: np.mean(squares(p)) + 1e-6 * np.abs(p).sum()),
            (self.y, "--bounds a=0:4,s=0:", lambda p: np.mean(squares([min(p[0], 4), *p[1:]]))),
            (self.y, "--constraint c==1", lambda p: np.mean(squares([*p[:3], 1]))),
            (self.y, "--optimizer lbfgs", lambda p: np.mean(squares(p))),
            (self.y, "--starts 3", lambda p: np.mean(squares(p))),
            (spoilt, "--loss huber --loss-scale 0.2", huber),
            (spoilt, "--loss cauchy --loss-scale 1", lambda p: np.mean(np.log1p(squares(p, spoilt)))),
        ]
        for y, options, objective in cases:
            run = fit_formula(PEAK, ONES, self.x, y, *options.split(), w=w, e=1 + w)
            assert_allclose(run["objective"], least(objective, self.truth).fun, rtol=1e-8, err_msg=options)

    def test_two_columns_in_different_units(self):
        t = self.random.uniform(0, 1e-6, 400)
        y = 3 * np.exp(-t / 2e-7) * np.sin(self.x / 700)
        run = fit_formula("y = a*exp(-t/b)*sin(w*x)", "a=1,b=1,w=1", self.x, y, t=t)
        assert_allclose(np.abs(values(run)), [3, 2e-7, 1 / 700], rtol=1e-10)

    def test_many_rows_are_searched_on_a_sample_and_fitted_whole(self):
        x = self.random.uniform(0, 1e4, 120_000)
        y = peak(x, *self.truth) + self.random.normal(size=x.size)
        expected = optimize.curve_fit(peak, x, y, self.truth, ftol=1e-15, xtol=1e-15)[0]
        assert_allclose(values(fit_formula(PEAK, ONES, x, y, "--memory", "1M")), expected, rtol=1e-6)

    def test_a_careful_start_is_not_given_up_for_a_rival_or_a_spike(self):
        rival = self.y + peak(self.x, 5.5, 7000, 300, 0)
        for y in (rival, self.y + 60 * (self.x == self.x[np.abs(self.x - 8000).argmin()])):
            run = fit_formula(PEAK, "a=5,m=3050,s=250,c=1.2", self.x, y)
            assert_allclose(run["params"]["m"], 3000, rtol=0.01)
        run = fit_formula(PEAK, "a=5,m=3050,s=250,c=1.2", self.x, rival)
        self.assertRegex(notes(run), r"lower objective.*m=(69|70)\d\d")

    def test_resuming_within_the_search_gives_the_same_bits(self):
        options = ["--formula", PEAK, "--init", ONES]
        unbroken = fit({"x": self.x, "y": self.y}, *options)
        for updates in range(max(1, unbroken["updates"] - 3), unbroken["updates"]):
            run(*options, "--overwrite", "--stop-after", str(updates), status=75)
            resumed = run(*options, "--resume")
            assert_array_equal(values(resumed), values(unbroken))
            self.assertEqual(resumed["passes"], unbroken["passes"])


class Minima(unittest.TestCase):
    def test_where_there_is_none_a_parameter_is_named(self):
        x = np.linspace(0.1, 10, 50)
        group, wiggle = np.repeat([0.0, 1], 3), 0.1 * (-1) ** np.arange(50)
        cases = [
            ("y = a*exp(-b*x) + c", "a=1,b=1,c=1", x, 2 * x + 1, (), "[ac] runs off"),
            ("y = a*x/(b + x)", "a=1,b=1", x, 2 * x + x * x / 100, ("--bounds", "b=0:"), "[ab] runs off"),
            ("y = a/(1 + exp(-b*(x - m)))", "a=1,b=1,m=1", x, np.exp(x / 3), (), "[am] runs off"),
            ("y = a/(1 + exp((m - x)/w))", "a=1,m=1,w=1", x, 3 * (x > 4.1) + wiggle, (), "w shrinks to 0"),
            ("y = 1/(1 + exp(-(a + b*x)))", "a=0,b=0", x, 1 * (x > 4), LABELS, "runs off.*separated"),
            ("y = 1/(1 + exp(-(a + b*x)))", "a=0,b=0", [-1, 0, 0, 1], [0, 0, 1, 1], LABELS, "b runs off.*separated"),
            ("y = (1 + erf(a + b*x))/2", "a=0,b=0", x, 1 * (x > 4), LABELS, "runs off.*separated"),
            ("y = a*exp(b*x)", "a=1,b=0", group, [3, 5, 2, 0, 0, 0], POISSON, "b runs off.*separated"),
        ]
        for formula, start, x, y, options, reason in cases:
            self.assertRegex(fit_formula(formula, start, x, y, *options, status=3)["stop_reason"], reason)

    def test_redundant_and_vanishing_parameters_leave_one(self):
        x = np.linspace(0, 10, 50)
        for formula, start in [
            ("y = a*exp(-b*x) + c", "a=1,b=1,c=1"),
            ("y = a*exp(-b*(x - m))", "a=1,b=1,m=1"),
            ("y = a*exp(-b*x) + c*exp(-d*x)", "a=1,b=1,c=1,d=1"),
        ]:
            self.assertLess(fit_formula(formula, start, x, 3 * np.exp(-x / 2))["objective"], 1e-28)

    def test_a_saddle_is_none(self):
        x = np.linspace(0, 10, 50)
        run = fit_formula("y = a*b*x + c^2", "a=0,b=0,c=0", x, 3 * x + 4, "--starts", "1")
        self.assertLess(run["objective"], 1e-26)

    def test_one_on_a_kink(self):
        x = np.linspace(0, 1, 21)
        y = np.abs(x - 0.5) - 0.2 * (x == 0.5)
        line = np.polyfit(np.abs(x - 0.5), y, 1)
        run = fit_formula("y = a*abs(x - m) + b", "a=1,m=0.4,b=0", x, y)
        assert_allclose(values(run), [line[0], 0.5, line[1]], rtol=1e-4)


class CountsAndLabels(unittest.TestCase):
    def setUp(self):
        self.random = np.random.default_rng(1)

    def test_estimates_and_fisher_errors(self):
        x = np.linspace(0, 10, 300)
        cases = [
            ("y = exp(a + b*x)", POISSON, lambda a, b: np.exp(a + b * x), [3, -0.5]),
            ("y = a*exp(-b*x)", POISSON, lambda a, b: a * np.exp(-b * x), [400, 1.5]),
            ("y = a*x*exp(-x) + b*x", POISSON, lambda a, b: a * x * np.exp(-x) + b * x, [30, 0.1]),
            ("y = 1/(1 + exp(-(a + b*x)))", LABELS, lambda a, b: expit(a + b * x), [-4, 0.9]),
            ("y = (1 + erf((x - a)/b))/2", LABELS, lambda a, b: ndtr((x - a) / b * 2**0.5), [3, 0.7]),
        ]
        for formula, loss, mean, truth in cases:
            counts = loss == POISSON
            y = self.random.poisson(mean(*truth)) if counts else 1 * (self.random.random(300) < mean(*truth))

            def objective(p, y=y, mean=mean, counts=counts):
                m = mean(*p)
                return np.mean((m if counts else -xlogy(1 - y, 1 - m)) - xlogy(y, m))

            run, expected = fit_formula(formula, "a=1,b=1", x, y, *loss), least(objective, np.array(truth))
            assert_allclose(run["objective"], expected.fun, rtol=1e-11, err_msg=formula)
            p = values(run)
            assert_allclose(p, expected.x * truth, rtol=1e-5)
            slopes = np.array([(mean(*(p + h)) - mean(*(p - h))) / (2 * h.sum()) for h in np.diag(1e-6 * p)])
            variance = np.maximum(mean(*p) * (1 if counts else 1 - mean(*p)), 1e-12)
            errors = np.diag(np.linalg.inv(slopes / variance @ slopes.T)) ** 0.5
            assert_allclose(list(run["std_errors"].values()), errors, rtol=1e-5, err_msg=formula)

    def test_a_count_where_the_mean_underflows(self):
        x, y = np.r_[np.zeros(999), 1, 2000], np.r_[np.full(999, 1e4), 3700, 1]
        rate = optimize.brentq(lambda k: np.average(x, weights=np.exp(-k * x)) - np.average(x, weights=y), 0.1, 2)
        run = fit_formula("y = a*exp(-k*x)", "a=1,k=1", x, y, *POISSON)
        self.assertGreater(2000 * rate, 750)
        assert_allclose(run["params"]["k"], rate, rtol=1e-9)

    def test_minima_on_the_edge_of_the_range(self):
        for size in (2, 3, 2, 3):
            x = np.sort(self.random.uniform(0, 10, 40))
            y, design = self.random.poisson(np.maximum(2 * (x - 4), 0)), np.vander(x, size, increasing=True)

            def objective(p, y=y, design=design):
                return np.mean(design @ p - xlogy(y, np.maximum(design @ p, 1e-300)))

            start, edge = np.eye(size)[0] * y.mean(), {"type": "ineq", "fun": design.__matmul__}
            expected = optimize.minimize(objective, start, method="SLSQP", constraints=edge, options={"ftol": 1e-14})
            formula, start = ("y = a + b*x", "a=1,b=1") if size == 2 else ("y = a + b*x + c*x^2", "a=1,b=1,c=1")
            run = fit_formula(formula, start, x, y, *POISSON)
            assert_allclose(run["objective"], expected.fun, atol=1e-7)
            self.assertIn("edge of its range", notes(run))


if __name__ == "__main__":
    unittest.main()
