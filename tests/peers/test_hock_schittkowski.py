"""The problems of Hock and Schittkowski (1981). With --varied, also from moved starts and in other units."""

import json
import os
import sys
from pathlib import Path

import numpy as np

import constrained_problems as problems

SOURCE = Path(os.environ["SCREE_REFERENCE_DATA"]).parent / "faults/hs.json"


def check(title, chosen, fewest):
    """The others may end in a local minimum, but all are feasible."""
    missed = []
    for name, problem in chosen.items():
        summary = problems.solve(problem)
        assert "infeasible" not in summary["stop_reason"], name
        assert summary.get("constraints", {"met": True})["met"], name
        missed += [] if problems.is_solved(problem, summary, 1e-4) else [name]
    print(f"{title}: {len(chosen) - len(missed)} of {len(chosen)}; missed {missed}")
    assert len(chosen) - len(missed) >= fewest


if not SOURCE.is_file():
    print(f"skipped: no problems at {SOURCE}")
    sys.exit(77)
published = json.loads(SOURCE.read_text())
check("as published", published, 98)
if "--varied" in sys.argv:
    rng = np.random.default_rng(0)
    for _ in range(5):
        check("other units", {name: problems.rescaled(p, rng) for name, p in published.items()}, 96)
        check("moved starts", {name: problems.moved(p, rng) for name, p in published.items()}, 85)
