"""--init-from: with no update, the new run predicts as its origin does, however its columns are arranged."""

import json
import os
import unittest

import numpy as np
import pandas as pd

from data_case import DataCase

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"a": RNG.normal(5, 2, 300), "b": RNG.normal(0, 30, 300), "zone": RNG.choice(list("npq"), 300)})
ROWS["y"] = 3 * ROWS.a - ROWS.b / 10 + 4 * (ROWS.zone == "p") + RNG.normal(size=300)
ROWS["z"] = 100 * ROWS.a + RNG.normal(size=300)
ROWS["kind"] = pd.qcut(ROWS.y + RNG.normal(0, 4, 300), 3, labels=["low", "mid", "top"]).astype(str)
ROWS["spread"] = RNG.uniform(1, 2, 300)
NETWORK = ("--model", "mlp", "--hidden", 6, "--activation", "tanh", "--epochs", 20)
LINEAR = ("--l2", 0.01)


def table(frame, path="new.csv"):
    frame.to_csv(path, index=False)
    return path


class InitFrom(DataCase):
    def begin(self, *words):
        self.train(table(ROWS, "old.csv"), *words)
        os.replace("run.h5", "first.h5")

    def go_on(self, frame, *words, **options):
        return self.train(table(frame), "--init-from", "first.h5", "--steps", 0, *words, **options)

    def predictions(self, run, frame):
        self.scree("predict", run, table(frame, "asked.csv"), "-o", "out.csv", "--overwrite")
        return pd.read_csv("out.csv")

    def assert_predicts_alike(self, frame):
        before = self.predictions("first.h5", frame)
        pd.testing.assert_frame_equal(self.predictions("run.h5", frame)[before.columns], before, rtol=1e-4)

    def test_columns_in_another_order(self):
        for model in (NETWORK, LINEAR):
            self.begin("--x", "a,b,zone", "--y", "y,z", *model)
            self.go_on(ROWS[:100], "--x", "zone,b,a", "--y", "z,y", *LINEAR, ranks=2)
            self.assert_predicts_alike(ROWS)

    def test_the_model_and_columns_come_along(self):
        shuffled = ROWS[ROWS.columns[::-1]].assign(extra=1.5)
        formula = ("--formula", "y = p*a + q*b", "--init", "p=1,q=1")
        for model in (NETWORK, (*LINEAR, "--loss", "huber", "--no-bias"), formula):
            self.begin(*model, *(() if model is formula else ("--x", "b,a", "--y", "y")))
            self.assertIn("first.h5 brings --", self.go_on(shuffled)["log"])
            self.assert_predicts_alike(ROWS)

    def test_levels_come_and_go(self):
        rows = ROWS.replace({"zone": {"n": "z"}})
        for model in (NETWORK, LINEAR):
            self.begin("--x", "a,zone", "--y", "y", *model)
            self.assertRegex(self.go_on(rows, *LINEAR)["log"], "new, and start afresh: zone=z")
            self.assert_predicts_alike(ROWS if model is NETWORK else ROWS[ROWS.zone != "n"])

    def test_a_network_keeps_its_classes(self):
        self.begin("--x", "a,b", "--y", "kind", *NETWORK)
        self.go_on(ROWS[ROWS.kind != "low"])
        self.assert_predicts_alike(ROWS)

    def test_a_new_class_leaves_the_odds_of_the_others(self):
        for model in (NETWORK, LINEAR):
            self.begin("--x", "a,b", "--y", "kind", *model)
            self.go_on(pd.concat([ROWS, ROWS[:5].assign(kind="extra")]), *LINEAR)
            before, now = (self.predictions(run, ROWS).select_dtypes(float) for run in ("first.h5", "run.h5"))
            now = now[before.columns]
            np.testing.assert_allclose(now.div(now.sum(axis=1), axis=0), before, rtol=1e-4)

    def test_a_new_column_starts_at_no_weight(self):
        self.begin("--x", "a,b", "--y", "y", *NETWORK)
        self.go_on(ROWS, "--x", "z,b,a")
        self.assert_predicts_alike(ROWS)

    def test_other_columns(self):
        self.begin("--x", "a,b", "--y", "y", *NETWORK)
        renamed = ROWS.rename(columns={"a": "v", "b": "u"})
        self.assertIn("taken in order", self.go_on(renamed, "--x", "v,u")["log"])
        self.assert_refused(r"features \(a, b\) are not those", "new.csv", "--x", "u", "--init-from", "first.h5")
        self.assert_refused("name others with --x", "new.csv", "--init-from", "first.h5")

    def test_a_plugin_keeps_its_order_of_columns(self):
        plugin = ("--plugin", f"{os.environ['SCREE_BUILD']}/tests/plugins/varied_plugin.so")
        words, env = (*plugin, "--loss", "cross-entropy", *LINEAR), {"PLUGIN_KIND": "classes"}
        first = self.train(table(ROWS), "--x", "a,b", "--y", "kind", *words, env=env)
        os.replace("run.h5", "first.h5")
        self.assertAlmostEqual(self.go_on(ROWS, "--x", "b,a", *words, env=env)["objective"], first["objective"])

    def test_weights_come_along_with_the_model(self):
        self.begin("--x", "b", "--y", "y", "--sigma", "spread")
        self.assertTrue(self.go_on(ROWS)["weighted"])
        self.assert_refused("name the model", table(ROWS.drop(columns="spread")), "--init-from", "first.h5")
        self.assertNotIn("weighted", self.go_on(ROWS, "--model", "linear"))

    def test_resumes_without_its_origin(self):
        self.begin("--x", "a,b", "--y", "y", *NETWORK)
        words = (table(ROWS[:200]), "--init-from", "first.h5", "--epochs", 3)
        whole = self.train(*words)
        self.train(*words, "--stop-after", 5, status=75)
        os.remove("first.h5")
        resumed = json.loads(self.scree("train", *words, "--resume", "--json", "-o", "run.h5").stdout)
        self.assertEqual(resumed["objective"], whole["objective"])

    def test_a_function_comes_along_but_no_command(self):
        def minimize(*words, **options):
            return self.scree("minimize", *words, "--overwrite", "--json", **options)

        minimize("--objective", "(u-3)^2", "--init", "u=0", "--bounds", "u=:2", "-o", "first.h5")
        self.assertEqual(json.loads(minimize("--init-from", "first.h5", "-o", "run.h5").stdout)["params"], {"u": 2})
        minimize("--command", "cat", "--init", "u=0", "--steps", 0, "-o", "first.h5")
        self.assertIn("add --command 'cat'", minimize("--init-from", "first.h5", "-o", "run.h5", status=2).stderr)


unittest.main()
