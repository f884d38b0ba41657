"""Run files as h5py reads and edits them."""

import json
import os
import shutil
import subprocess
import time
import unittest
import zlib
from pathlib import Path

import h5py
import numpy as np

SCREE = os.environ["SCREE"]
TRAIN = ["train", "data.h5", "--optimizer", "adam", "--batch", "16", "--checkpoint-every", "2"]


def scree(*arguments, status=0):
    done = subprocess.run([SCREE, *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode == status and "HDF5-DIAG" not in done.stderr, (done.returncode, done.stderr)
    return done.stdout + done.stderr


def resume(status=0):
    return scree(*TRAIN, "--steps", "9", "-o", "run.h5", "--resume", status=status)


class RunFile(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scree("synth", "linear", "--rows", "100", "--features", "3", "-o", "data.h5")
        scree(*TRAIN, "--steps", "9", "--stop-after", "5", "-o", "stopped.h5", status=75)

    def setUp(self):
        shutil.copy("stopped.h5", "run.h5")
        shutil.copy("stopped.h5.previous", "run.h5.previous")

    def test_checksums_are_as_documented(self):
        whole = Path("run.h5").read_bytes()
        self.assertEqual(whole[-16:], b"ScreeCRC%08x" % zlib.crc32(whole[:-16]))
        with h5py.File("run.h5") as run:
            self.assertEqual((run.attrs["status"], run.attrs["format_version"]), ("interrupted", 2))
            sums = dict(zip(run["checksums/path"].asstr(), run["checksums/crc32"], strict=True))
            self.assertEqual(sums["/params/weight"], zlib.crc32(run["params/weight"][:].tobytes()))

    def test_additions_and_repacking_do_no_harm(self):
        with h5py.File("run.h5", "r+") as run:
            run.attrs["note"] = "mine"
            run["mine/cube"] = np.zeros((2, 2, 2))
            run["mine/table"] = np.zeros(2, "f8,i4")
            run["mine/loop"] = run["mine"]
            run["mine/elsewhere"] = h5py.ExternalLink("absent.h5", "/")
        scree("info", "run.h5")
        subprocess.run(["h5repack", "-f", "GZIP=9", "run.h5", "packed.h5"], check=True)
        os.replace("packed.h5", "run.h5")
        self.assertIn("after update 5", resume())

    def test_edited_values_predict_but_do_not_resume(self):
        with h5py.File("run.h5", "r+") as run:
            run["params/weight"][...] = 0
            run["params/bias"][...] = 7
        scree("predict", "run.h5", "data.h5", "-o", "sevens.h5")
        with h5py.File("sevens.h5") as sevens:
            np.testing.assert_array_equal(sevens["prediction"], 7)
        self.assertRegex(resume(), "(?s)damaged.*after update 4")

    def test_a_newer_format_is_refused(self):
        with h5py.File("run.h5", "r+") as run:
            run.attrs["format_version"] = 3
        self.assertIn("newer", scree("info", "run.h5", status=1))
        self.assertIn("newer", resume(status=1))

    def test_absurd_sizes_are_refused(self):
        with h5py.File("run.h5", "r+") as run:
            run.create_dataset("state/huge", (2**31, 2**31), "f8", chunks=(1, 1))
        self.assertIn("/state/huge", scree("info", "run.h5", status=1))

    def test_deep_nesting_is_refused(self):
        with h5py.File("run.h5", "r+") as run:
            run.create_group("g/" * 100)
        self.assertIn("64 deep", scree("info", "run.h5", status=1))

    def test_a_live_run_reads_whole(self):
        command = [SCREE, *TRAIN, "--epochs", "1e8", "-o", "live.h5", "--quiet"]
        seen, deadline = set(), time.monotonic() + 100
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as job:
            try:
                while len(seen) < 20 and time.monotonic() < deadline:
                    if Path("live.h5").exists():
                        with h5py.File("live.h5") as run:
                            updates = json.loads(run.attrs["summary"])["updates"]
                            self.assertEqual(run["trace/update"][-1], updates)
                            seen.add(updates)
            finally:
                job.terminate()
        self.assertEqual((len(seen), job.returncode), (20, 75))


if __name__ == "__main__":
    unittest.main()
