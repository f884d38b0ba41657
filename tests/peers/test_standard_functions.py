"""The second-order methods reach the published minima of the standard test functions."""

import json
import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "bench"))
from standard_functions import FUNCTIONS  # noqa: E402

for name, function in FUNCTIONS.items():
    for optimizer in ("lbfgs", "newton", "newton-cg"):
        flags = ["--objective", function.text, "--init", function.init, "--optimizer", optimizer]
        command = [os.environ["SCREE"], "minimize", *flags, "--quiet", "--json", "--overwrite", "-o", "run.h5"]
        summary = json.loads(subprocess.run(command, stdout=subprocess.PIPE, timeout=120, check=True).stdout)
        assert summary["status"] == "converged", (name, optimizer, summary)
        assert function.is_minimum(summary["objective"]), (name, optimizer, summary)
