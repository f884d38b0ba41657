"""Test functions with their usual starts and known minima.

From J. J. Moré, B. S. Garbow and K. E. Hillstrom, "Testing unconstrained optimization software", ACM Transactions
on Mathematical Software 7 (1981). Each is a sum of squared residuals, written in scree's syntax over x1, x2, ...
"""

from dataclasses import dataclass
from math import exp, log


@dataclass(frozen=True)
class Function:
    start: list[float]
    residuals: list[str]
    minima: tuple[float, ...] = (0,)  # the published values, of six digits; some functions have two

    @property
    def text(self) -> str:
        return " + ".join(f"({residual})^2" for residual in self.residuals)

    @property
    def init(self) -> str:
        return ",".join(f"x{i}={value!r}" for i, value in enumerate(self.start, 1))

    def is_minimum(self, value: float) -> bool:
        return any(abs(value - known) <= (1e-5 * known if known else 1e-10) for known in self.minima)


def one_to(count: int) -> range:
    return range(1, count + 1)


def total(terms) -> str:
    return "(" + " + ".join(terms) + ")"


def neighbour(i: int, count: int) -> str:
    return f"x{i}" if 1 <= i <= count else "0"


def rosenbrock(count: int) -> Function:
    """In the chained form that SciPy ships."""
    pairs = [(f"10*(x{i + 1} - x{i}^2)", f"1 - x{i}") for i in one_to(count - 1)]
    return Function([-1.2, 1] * (count // 2), [residual for pair in pairs for residual in pair])


BARD = [0.14, 0.18, 0.22, 0.25, 0.29, 0.32, 0.35, 0.39, 0.37, 0.58, 0.73, 0.96, 1.34, 2.10, 4.39]
GAUSSIAN = [0.0009, 0.0044, 0.0175, 0.0540, 0.1295, 0.2420, 0.3521, 0.3989]
KOWALIK_Y = [0.1957, 0.1947, 0.1735, 0.1600, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235, 0.0246]
KOWALIK_U = [4, 2, 1, 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625]
WEIGHTED_SUM = total(f"{j}*(x{j} - 1)" for j in one_to(10))

FUNCTIONS = {
    "rosenbrock-2": rosenbrock(2),
    "rosenbrock-100": rosenbrock(100),
    "freudenstein-roth": Function(
        [0.5, -2], ["-13 + x1 + ((5 - x2)*x2 - 2)*x2", "-29 + x1 + ((x2 + 1)*x2 - 14)*x2"], (0, 48.9842)
    ),
    "powell-badly-scaled": Function([0, 1], ["1e4*x1*x2 - 1", "exp(-x1) + exp(-x2) - 1.0001"]),
    "brown-badly-scaled": Function([1, 1], ["x1 - 1e6", "x2 - 2e-6", "x1*x2 - 2"]),
    "beale": Function([1, 1], [f"{y} - x1*(1 - x2^{i})" for i, y in enumerate([1.5, 2.25, 2.625], 1)]),
    "jennrich-sampson": Function(
        [0.3, 0.4], [f"{2 + 2 * i} - exp({i}*x1) - exp({i}*x2)" for i in one_to(10)], (124.362,)
    ),
    "helical-valley": Function(
        [-1, 0, 0], ["10*(x3 - 10*(0.25 + atan2(-x1, x2)/(2*pi)))", "10*(sqrt(x1^2 + x2^2) - 1)", "x3"]
    ),
    "bard": Function(
        [1, 1, 1], [f"{y} - x1 - {i}/({16 - i}*x2 + {min(i, 16 - i)}*x3)" for i, y in enumerate(BARD, 1)], (8.21487e-3,)
    ),
    "gaussian": Function(
        [0.4, 1, 0],
        [f"x1*exp(-x2*({(8 - i) / 2} - x3)^2/2) - {y}" for i, y in enumerate(GAUSSIAN + GAUSSIAN[-2::-1], 1)],
        (1.12793e-8,),
    ),
    "gulf": Function(
        [5, 2.5, 0.15],
        [f"exp(-abs({25 + (-50 * log(i / 100)) ** (2 / 3)} - x2)^x3/x1) - {i / 100}" for i in one_to(99)],
    ),
    "box-3d": Function(
        [0, 10, 20], [f"exp(-{i / 10}*x1) - exp(-{i / 10}*x2) - x3*{exp(-i / 10) - exp(-i)}" for i in one_to(10)]
    ),
    "powell-singular": Function(
        [3, -1, 0, 1], ["x1 + 10*x2", "sqrt(5)*(x3 - x4)", "(x2 - 2*x3)^2", "sqrt(10)*(x1 - x4)^2"]
    ),
    "wood": Function(
        [-3, -1, -3, -1],
        ["10*(x2 - x1^2)", "1 - x1", "sqrt(90)*(x4 - x3^2)", "1 - x3", "sqrt(10)*(x2 + x4 - 2)", "(x2 - x4)/sqrt(10)"],
    ),
    "kowalik-osborne": Function(
        [0.25, 0.39, 0.415, 0.39],
        [f"{y} - x1*({u}^2 + {u}*x2)/({u}^2 + {u}*x3 + x4)" for y, u in zip(KOWALIK_Y, KOWALIK_U, strict=True)],
        (3.07505e-4,),
    ),
    "brown-dennis": Function(
        [25, 5, -5, -1],
        [f"(x1 + {i / 5}*x2 - exp({i / 5}))^2 + (x3 + x4*sin({i / 5}) - cos({i / 5}))^2" for i in one_to(20)],
        (85822.2,),
    ),
    "watson-6": Function(
        [0] * 6,
        [
            total(f"{(j - 1) * (i / 29) ** (j - 2)}*x{j}" for j in one_to(6))
            + " - 1 - "
            + total(f"{(i / 29) ** (j - 1)}*x{j}" for j in one_to(6))
            + "^2"
            for i in one_to(29)
        ]
        + ["x1", "x2 - x1^2 - 1"],
        (2.28767e-3,),
    ),
    "penalty-10": Function(
        list(one_to(10)),
        [f"sqrt(1e-5)*(x{i} - 1)" for i in one_to(10)] + [total(f"x{j}^2" for j in one_to(10)) + " - 0.25"],
        (7.08765e-5,),
    ),
    "variably-dimensioned": Function(
        [1 - j / 10 for j in one_to(10)], [f"x{i} - 1" for i in one_to(10)] + [WEIGHTED_SUM, WEIGHTED_SUM + "^2"]
    ),
    "boundary-value": Function(
        [i / 11 * (i / 11 - 1) for i in one_to(10)],
        [f"2*x{i} - {neighbour(i - 1, 10)} - {neighbour(i + 1, 10)} + (x{i} + {i}/11 + 1)^3/242" for i in one_to(10)],
    ),
    "broyden-tridiagonal": Function(
        [-1] * 10, [f"(3 - 2*x{i})*x{i} - {neighbour(i - 1, 10)} - 2*{neighbour(i + 1, 10)} + 1" for i in one_to(10)]
    ),
}
