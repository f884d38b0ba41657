"""Linear models' objectives in extended precision, a proximal Newton solver and a linear program for
separation, in NumPy and SciPy alone. Parameters are outputs by columns; the last column is the bias."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.optimize
import scipy.sparse
from scipy.special import expit, softmax


@dataclass
class Glm:
    loss: str
    x: np.ndarray  # with a last column of ones
    y: np.ndarray
    weights: np.ndarray
    l1: float = 0.0
    l2: float = 0.0
    low: float = -np.inf  # of every weight
    scale: float = 1.0  # of a robust loss

    @property
    def outputs(self):
        return int(self.y.max()) + 1 if self.loss == "softmax" else 1

    def rows(self, kept):
        return replace(self, x=self.x[kept], y=self.y[kept], weights=self.weights[kept])

    def losses(self, z):
        if self.loss == "softmax":
            z = z - z[np.arange(len(z)), self.y.astype(int), None]
            top = z.max(1)
            return top + np.log(np.exp(z - top[:, None]).sum(1))
        z, s = z[:, 0], self.scale
        r = abs(z - self.y)
        return {
            "squared": lambda: r**2,
            "huber": lambda: np.where(r < s, r**2, 2 * s * r - s**2),
            "cauchy": lambda: s**2 * np.log1p((r / s) ** 2),
            "logistic": lambda: np.logaddexp(0, (1 - 2 * self.y) * z),
            "poisson": lambda: np.exp(z) - self.y * z,
        }[self.loss]()

    def objective(self, params, real=float):
        w = params[:, :-1]
        losses = self.losses(self.x.astype(real, copy=False) @ params.T.astype(real))
        value = np.average(losses, weights=self.weights) + self.l2 / 2 * np.sum(w**2) + self.l1 * np.sum(abs(w))
        return value if np.isfinite(value) else np.inf

    def derivatives(self, params):
        """Of the smooth part. A robust loss gives the curvature of reweighted least squares."""
        z, share = self.x @ params.T, self.weights / self.weights.sum()
        if self.loss == "softmax":
            p, classes = softmax(z, 1), range(self.outputs)
            slope = p - np.eye(self.outputs)[self.y.astype(int)]
            curvatures = [[p[:, k] * ((k == m) - p[:, m]) for m in classes] for k in classes]
        else:
            z, s = z[:, 0], self.scale
            r = z - self.y
            slope, curvature = {
                "squared": lambda: (2 * r, 2 + 0 * r),
                "huber": lambda: (2 * np.clip(r, -s, s), 2 * s / np.maximum(abs(r), s)),
                "cauchy": lambda: (2 * r / (1 + (r / s) ** 2), 2 / (1 + (r / s) ** 2)),
                "logistic": lambda: (np.where(self.y, -expit(-z), expit(z)), expit(z) * expit(-z)),
                "poisson": lambda: (np.exp(z) - self.y, np.exp(z)),
            }[self.loss]()
            slope, curvatures = slope[:, None], [[curvature]]
        ridge = self.l2 * self.is_weight(params)
        hessian = np.block([[self.x.T * (share * c) @ self.x for c in line] for line in curvatures])
        return ((slope.T * share) @ self.x).ravel() + ridge * params.ravel(), hessian + np.diag(ridge)

    @staticmethod
    def is_weight(params):
        return (np.arange(params.size) + 1) % params.shape[1] > 0

    def newton_step(self, params):
        gradient, hessian = self.derivatives(params)
        if not np.isfinite(hessian).all():
            return 0 * params
        unit = 1 / np.sqrt(np.where(np.diag(hessian) > 1e-250, np.diag(hessian), np.inf))
        gradient, hessian = gradient * unit, hessian * unit * unit[:, None]
        if not self.l1 and self.low == -np.inf:
            return -(unit * np.linalg.lstsq(hessian, gradient, rcond=1e-13)[0]).reshape(params.shape)
        # The positive and negative parts of each weight make the l1 term linear.
        weight, now = self.is_weight(params), params.ravel() / np.where(unit > 0, unit, np.inf)
        size = np.linalg.norm(gradient) + 1e-300
        parts = np.r_[np.maximum(now, 0), np.maximum(-now, 0)] * np.tile(weight, 2) / size
        pull = np.tile(self.l1 * weight * unit, 2) / size

        def model(change):
            step = change[: now.size] - change[now.size :]
            slope = gradient / size + hessian @ step
            return (gradient / size + slope) @ step / 2 + pull @ change, np.r_[slope, -slope] + pull

        most = np.r_[np.full(now.size, np.inf), np.where(weight & (self.low == 0), 0, np.inf)]
        options = {"ftol": 1e-15, "gtol": 1e-13, "maxiter": 300}
        bounds = scipy.optimize.Bounds(-parts, most)
        change = scipy.optimize.minimize(model, 0 * parts, jac=True, bounds=bounds, options=options).x
        return ((change[: now.size] - change[now.size :]) * size * unit).reshape(params.shape)

    def descend(self, params, steps=40):
        """Any point that it gives is an upper bound on the minimum, which is all that a test needs."""
        value = self.objective(params)
        for _ in range(steps if np.isfinite(value) else 0):
            step = self.newton_step(params)
            for length in 4.0 ** -np.arange(12):
                trial = params + length * step
                trial[:, :-1] = np.maximum(trial[:, :-1], self.low)
                if (lower := self.objective(trial)) <= value:
                    break
            if not lower < value - 1e-13 * abs(value):
                break
            params, value = trial, lower
        return params

    def is_separated(self):
        """Whether some direction lowers a row's loss for ever and raises none (Konis, 2007)."""
        x = self.x / np.array([np.median(abs(c[c != 0])) if c.any() else 1 for c in self.x.T])
        x = scipy.sparse.csr_matrix(x / abs(x).max(1, keepdims=True))
        level = x[:0]
        if self.loss == "poisson":
            margins, level = -x[self.y == 0], x[self.y > 0]
        elif self.loss == "logistic":
            margins = x.multiply(2 * self.y[:, None] - 1)
        else:
            own, classes = np.eye(self.outputs)[self.y.astype(int)], np.eye(self.outputs)
            margins = scipy.sparse.bmat([[x.multiply(c[:, None]) for c in (own - other).T] for other in classes])
        if margins.shape[0] == 0:
            return False
        floor = np.where(self.is_weight(np.zeros((self.outputs, x.shape[1]))), max(self.low, -1), -1)
        equalities = {"A_eq": level, "b_eq": np.zeros(level.shape[0])} if level.shape[0] else {}
        gains, bounds = np.asarray(margins.sum(0)).ravel(), np.c_[floor, np.ones(floor.size)]
        found = scipy.optimize.linprog(-gains, -margins, np.zeros(margins.shape[0]), bounds=bounds, **equalities)
        return found.status == 0 and -found.fun > 1e-5
