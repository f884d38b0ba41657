"""No linear fit says `converged` above its minimum. tests/slow/differential.py tries thousands more."""

from glm_differential import judge

# Steps of 7 reach every loss, penalty and storage. The large fits start from samples.
verdicts = [judge(seed, 2000) for seed in range(0, 420, 7)] + [judge(seed, 100_000) for seed in range(500, 512)]
verdicts += [judge(seed, 500, rough=True) for seed in range(12)]
faults = [verdict for verdict in verdicts if not verdict.islower()]
assert not faults, "\n".join(faults)
assert verdicts.count("converged") > 45 and "separated" in verdicts, verdicts
