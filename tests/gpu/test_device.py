"""--device cuda against --device cpu, whose own tests compare it with closed forms and peers.

SCREE_GPU_WRAPPER is put before each run on the GPU, as in 'compute-sanitizer --error-exitcode 9'.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse as sp

EMULATED = "SCREE_CUDA_MODULE" in os.environ
ROWS = 300
NETWORK = "--model mlp --hidden 19,7 --batch 40 --schedule linear"
ADAM = f"{NETWORK} --optimizer adam --lr 0.01"
# Relative to the norm of all values: a few roundings in each of a few steps.
TOLERANCE = {"f64": 1e-10, "f32": 5e-5, "bf16": 3e-2}


def needs_card(test):
    """Leaves out a test that is too slow for the emulator, or beyond it."""
    return None if EMULATED else test


def write_data():
    rng = np.random.default_rng(0)
    x = rng.normal(1, 2, (ROWS, 13)).astype("f4")
    score = (x - 1) @ rng.normal(0, 0.2, (13, 20))
    weights = rng.uniform(0, 2, ROWS) * (rng.random(ROWS) > 0.1)
    noisy = score + rng.gumbel(size=score.shape)
    targets = {
        "y": noisy[:, 0],
        "three": noisy[:, :3],
        "counts": rng.poisson(np.exp(score[:, 0] / 2)).astype("f8"),
        "two": noisy[:, :2].argmax(1),
        "five": noisy[:, :5].argmax(1),
        "forty": np.arange(ROWS) % 40,
        "w": weights,
    }
    sparse = sp.csr_matrix(x * (rng.random(x.shape) < np.linspace(0, 0.6, ROWS)[:, None]))
    with h5py.File("data.h5", "w") as file:
        file.update(targets, x=x, doubles=x.astype("f8") + 1e6, bytes=(40 + 5 * x).astype("u1"))
        file["shorts"] = (300 * x).astype("i2")
        file.update({f"sparse/{part}": getattr(sparse, part) for part in ("data", "indices", "indptr")})
        file["sparse"].attrs["shape"] = sparse.shape
    if EMULATED:
        return
    with h5py.File("large.h5", "w") as file:
        x = rng.random((40_000, 301), "f4")
        file.update(x=x, y=(x - 0.5)[:, :10].argmax(1))


def command(options, device, output, ranks=1, wraps=False):
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    wrapper = shlex.split(os.environ.get("SCREE_GPU_WRAPPER", "")) if wraps else []
    data = [] if ".h5" in options else ["data.h5"]
    words = [*data, *shlex.split(options), "--device", device, "-o", output, "--threads", "1"]
    return [*launcher, *wrapper, os.environ["SCREE"], "train", *words]


def launch(*arguments, env=None, **options):
    words, env = command(*arguments, **options), os.environ | (env or {})
    return subprocess.run(words, capture_output=True, text=True, timeout=200, env=env, stdin=subprocess.DEVNULL)


def read(path, group):
    values = []
    with h5py.File(path) as file:
        if isinstance(file[group], h5py.Dataset):
            return file[group][()]
        file[group].visititems(
            lambda _, item: values.append(np.ravel(item)) if isinstance(item, h5py.Dataset) else None
        )
    return np.concatenate(values)


def summary(path):
    with h5py.File(path) as file:
        return json.loads(file.attrs["summary"])


class Device(unittest.TestCase):
    def train(self, options, device, output=None, status=0, **more):
        again = "" if "--resume" in options else " --overwrite"
        wraps = device == "cuda" and status not in (1, 2)  # a refusal may come before any call to CUDA
        done = launch(options + again, device, output or f"{device}.h5", wraps=wraps, **more)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stderr

    def assert_near(self, group, tolerance, paths=("cuda.h5", "cpu.h5")):
        ours, expected = (read(path, group) for path in paths)
        np.testing.assert_array_equal(np.isnan(ours), np.isnan(expected))
        distance = np.linalg.norm(np.nan_to_num(ours - expected)) / np.linalg.norm(np.nan_to_num(expected))
        self.assertLessEqual(distance, tolerance, group)

    def assert_steps_match(self, options, precision="f32", steps=5, slack=1, gpu_options="", **more):
        with self.subTest(options=options, precision=precision, **more):
            options += f" --steps {steps}"
            exact = "f32" if precision == "bf16" else precision
            self.train(f"{options} --precision {exact}", "cpu")
            log = self.train(f"{options} --precision {precision} {gpu_options}", "cuda", **more)
            for group in ("params", "trace/loss", "trace/gradient_norm", "trace/passes"):
                self.assert_near(group, slack * TOLERANCE[precision])
            self.assertAlmostEqual(
                summary("cuda.h5")["objective"] / summary("cpu.h5")["objective"], 1, delta=slack * TOLERANCE[precision]
            )
            return log

    def assert_minimum_matches(self, options, **more):
        with self.subTest(options=options, **more):
            self.train(options, "cpu")
            self.train(options, "cuda", **more)
            self.assertEqual(summary("cuda.h5")["status"], "converged")
            self.assertAlmostEqual(summary("cuda.h5")["objective"], summary("cpu.h5")["objective"], delta=1e-9)
            self.assert_near("params", 1e-4)

    def assert_refused(self, pattern, options, **more):
        log = self.train(options, "cuda", "refused.h5", status=1, **more)
        self.assertEqual(log.count("scree: error"), 1, log)
        self.assertRegex(log, pattern)

    def test_activations(self):
        # Plain steps at a high rate, so that the parameters show every error in the gradient.
        for activation in ("relu", "tanh", "gelu", "sigmoid"):
            for precision in TOLERANCE:
                self.assert_steps_match(f"{NETWORK} --optimizer sgd --lr 0.1 --activation {activation}", precision)

    def test_several_tiles(self):
        for precision in TOLERANCE:
            self.assert_steps_match(
                f"{NETWORK} --optimizer sgd --lr 0.02 --hidden 270,33 --batch 150", precision, steps=2
            )

    def test_losses(self):
        losses = ["--y three", "--loss huber", "--loss cauchy --loss-scale 0.7", "--y counts --loss poisson"]
        for i, loss in enumerate(losses + [f"--y {name} --loss cross-entropy" for name in ("two", "five", "forty")]):
            self.assert_steps_match(f"{NETWORK} --optimizer sgd --lr 0.1 {loss} --weights w")
            self.assert_steps_match(f"{NETWORK} --optimizer sgd --lr 0.1 {loss}" + i % 2 * " --no-bias", "f64")

    def test_update_rules(self):
        for rule in ("momentum", "nesterov", "adagrad", "rmsprop", "adam", "adamw --weight-decay 2"):
            self.assert_steps_match(f"{NETWORK} --lr 0.01 --warmup 2 --optimizer {rule}")

    def test_penalties_bounds_and_clipping(self):
        for precision in ("f32", "f64"):
            for options in ("--l2 0.3 --l1 0.02 --bounds=-0.1:0.2", "--clip 0.1 --l2 0.3"):
                self.assert_steps_match(f"{NETWORK} --optimizer momentum --lr 0.05 {options}", precision)

    def test_soap(self):
        # Its first bases come from singular matrices, which magnify rounding.
        soap = f"{NETWORK} --optimizer soap --lr 0.01 --activation tanh"
        for options in (
            "",
            "--y five --loss cross-entropy --clip 0.2 --l2 0.1 --bounds=-0.2:0.2",
            "--no-bias --hidden 1,5",
        ):
            self.assert_steps_match(f"{soap} {options}", "f64", steps=10, slack=1e4)
            self.assert_steps_match(f"{soap} {options}", "f32", steps=10, slack=400)

    def test_stored_types(self):
        for x in ("doubles", "bytes", "shorts", "sparse"):
            self.assert_steps_match(f"{ADAM} --x {x}")
        self.assert_steps_match(f"{ADAM} --x sparse", "bf16")
        self.assert_steps_match(f"{ADAM} --x bytes --no-standardize", "f64")

    def test_epochs_with_validation(self):
        # 19 steps an epoch: a whole launch, which is a graph the second time, a part of one, and a short batch.
        options = f"{ADAM} --batch 13 --validation 0.2 --patience 3 --loss huber --weights w"
        self.assert_steps_match(options, steps=40, slack=4)
        self.assert_near("trace/validation_loss", TOLERANCE["f32"])

    def test_streaming(self):
        for options in ("--weights w", "--x sparse", "--x bytes --memory 3K"):
            log = self.assert_steps_match(
                f"{ADAM} --batch 16 {options}", steps=20, slack=4, gpu_options="--device-memory 1K"
            )
            self.assertIn("stream from the host", log or "")
        self.assert_steps_match(f"{ADAM} --memory 8K")
        self.assert_minimum_matches("--model linear --optimizer lbfgs --memory 8K --device-memory 1K")

    def test_two_ranks(self):
        self.assert_steps_match(f"{ADAM} --y five --loss cross-entropy --weights w --l2 0.1 --clip 0.3", ranks=2)
        self.assert_steps_match(f"{ADAM} --batch 1 --validation 0.1", "f64", ranks=2)
        self.assert_steps_match(f"{NETWORK} --optimizer soap --lr 0.01 --activation tanh", "f64", slack=1e4, ranks=2)
        self.assert_steps_match(f"{ADAM} --x sparse --device-memory 1K", ranks=2)
        self.assert_minimum_matches("--model logistic --y two --optimizer newton", ranks=2)

    def test_linear_models(self):
        for options in (
            "--model logistic --y two --optimizer newton --weights w",
            "--model poisson --y counts --optimizer newton-cg --no-bias",
            "--model softmax --y five --optimizer newton-cg --l2 0.01 --weights w",
            "--model linear --y three --l1 0.05 --x bytes",
            "--model linear --loss huber --optimizer lbfgs --x doubles",
            "--model linear --loss cauchy --y three --weights w",
            "--model logistic --y two --x sparse --l2 0.01 --optimizer newton-cg",
        ):
            self.assert_minimum_matches(options)

    def test_linear_curvature(self):
        # A wrong curvature still converges, so the first steps are compared.
        for model in (
            "logistic --y two --optimizer newton",
            "softmax --y five --optimizer newton-cg",
            "poisson --y counts --optimizer newton-cg",
        ):
            with self.subTest(model):
                for device in ("cpu", "cuda"):
                    self.train(f"--model {model} --weights w --l2 0.01 --steps 2", device, status=3)
                self.assert_near("params", 1e-7)

    def test_methods_on_the_host(self):
        self.assert_steps_match(
            "--model logistic --y two --optimizer adam --batch 32 --l1 0.01", "f64", steps=12, slack=1e3
        )
        self.assert_steps_match(f"{ADAM} --batch all")
        self.assert_steps_match("--y three --loss huber --weights w --batch 150 --lr 0.1", "f64", steps=8)

    def test_resume(self):
        for optimizer in ("adam", "soap"):
            options = f"{NETWORK} --optimizer {optimizer} --lr 0.01 --batch 16 --steps 24 --resume"
            self.train(options, "cuda", f"{optimizer}.h5")
            for first, second, tolerance in (("cuda", "cuda", 0), ("cuda", "cpu", 2e-2), ("cpu", "cuda", 2e-2)):
                output = f"{optimizer}-{first}-{second}.h5"
                self.train(f"{options} --stop-after 7 --checkpoint-every 3", first, output, status=75)
                self.assertEqual(summary(output)["updates"], 7)
                self.train(options, second, output)
                for group in ("params", "trace/loss"):
                    self.assert_near(
                        group, tolerance if optimizer == "soap" else tolerance / 100, (output, f"{optimizer}.h5")
                    )

    def test_signal(self):
        options = f"{ADAM} --schedule constant --batch 4 --resume"
        words = command(f"{options} --epochs 10000000 --checkpoint-every 0.2s", "cuda", "stopped.h5")
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not Path("stopped.h5").exists():
                time.sleep(0.05)
            process.send_signal(signal.SIGTERM)
        self.assertEqual(summary("stopped.h5")["status"], "interrupted")
        self.train(f"{options} --steps {summary('stopped.h5')['updates']}", "cuda", "unbroken.h5")
        self.assert_near("params", 0, ("stopped.h5", "unbroken.h5"))

    def test_divergence(self):
        options = f"{NETWORK} --optimizer sgd --lr 30 --epochs 3"
        logs = [self.train(options, device, status=1) for device in ("cpu", "cuda")]
        steps = [log.split("diverged at step")[1].split(",")[0] for log in logs]
        self.assertEqual(steps[0], steps[1])
        self.assertTrue(np.isfinite(read("cuda.h5", "params")).all())

    def test_refusals(self):
        self.assert_refused("no GPU is visible", ADAM, env={"CUDA_VISIBLE_DEVICES": ""}, ranks=2)
        self.assert_refused("built without CUDA", ADAM, env={"SCREE_CUDA_MODULE": "absent.so"})
        self.assert_refused("cannot be loaded", ADAM, env={"SCREE_CUDA_MODULE": "./data.h5"})
        self.assertIn("needs --device cpu", self.train(f"{ADAM} --reproducible", "cuda", status=2))
        self.assertIn("not a formula", self.train("--formula 'y = a * w' --init a=1", "cuda", status=2))

    @needs_card
    def test_too_little_memory(self):
        options = "large.h5 --model mlp --hidden 1,1000000 --batch 30000 --optimizer adam"
        self.assert_refused("memory is too small.*lower --batch", options)

    @needs_card
    def test_large(self):
        network = "large.h5 --model mlp --activation tanh --optimizer momentum --lr 0.1"
        for precision in TOLERANCE:
            self.assert_steps_match(f"{network} --hidden 600,333 --batch 1000", precision, steps=45)
        self.assert_steps_match(f"{network} --hidden 600,333 --batch 1000 --activation relu", "bf16", steps=45)
        self.assert_steps_match(f"{network} --hidden 256,128 --batch 256", steps=200, slack=4)
        self.assert_steps_match(f"{network} --hidden 600,333 --batch 1000", ranks=2)
        self.assert_steps_match(f"{network} --hidden 2000 --batch all", steps=2)
        self.assert_steps_match(f"{network} --hidden 64 --batch 500 --device-memory 1M", steps=170, slack=4)
        self.assert_minimum_matches("large.h5 --model softmax --l2 0.01 --device-memory 1M")

    @needs_card
    def test_nccl(self):
        # With one GPU this is a group of one, which still goes through NCCL and its graphs.
        log = self.assert_steps_match(f"{ADAM} --batch 8", steps=40, slack=4, env={"SCREE_GPU_REDUCE": "nccl"})
        if log and "NCCL" not in log:
            self.skipTest("built without NCCL")

    @needs_card
    def test_default_network(self):
        for device in ("cpu", "cuda"):
            self.train("large.h5 --model mlp --hidden 32", device)
        self.assertEqual(summary("cuda.h5")["optimizer"], summary("cpu.h5")["optimizer"])
        self.assertAlmostEqual(summary("cuda.h5")["objective"] / summary("cpu.h5")["objective"], 1, delta=0.1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_data()
        probe = launch(f"{ADAM} --steps 0", "cuda", "probe.h5")
        if any(cause in probe.stderr for cause in ("no NVIDIA driver", "no GPU is visible", "without CUDA")):
            print("SKIPPED:", probe.stderr)
            sys.exit(77)
        unittest.main()
