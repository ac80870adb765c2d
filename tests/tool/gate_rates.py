# SPDX-License-Identifier: GPL-2.0
"""How often diff --fail-over fails on samples of known distributions.

Usage: CODETAG=PATH gate_rates.py [RUNS]   prints the table of tool.rst.
"""
import os
import random
import subprocess
import sys
import tempfile

from fixtures import S, US, recording, row, snapshot
from harness import CODETAG

NR_ROWS = 10
SHAPES = {
    "exponential": lambda rng: rng.expovariate(1),
    "log-normal": lambda rng: rng.lognormvariate(0, 1.5),
    "Pareto": lambda rng: rng.paretovariate(1.2),
    "two peaks": lambda rng: rng.uniform(1, 2) * (
        300 if rng.random() < 0.01 else 1),
}


def write(path, rng, shape, count, scales):
    """The number of events in a row varies, as that of random arrivals."""
    recording([snapshot(), snapshot(*(
        row(id_, [int(SHAPES[shape](rng) * scale * 10 * US) + 1 for _ in
                  range(round(rng.gauss(count, count ** 0.5)))])
        for id_, scale in enumerate(scales, 1)), now=110 * S)], path)


def failures(runs, shape, limits, counts=(200, 200), scales=(1,) * NR_ROWS):
    """For each of the limits, how many runs fail. B's rows are scaled."""
    rng = random.Random(f"{shape} {counts}")
    failed = dict.fromkeys(limits, 0)
    for _ in range(runs):
        write("a.rec", rng, shape, counts[0], [1] * len(scales))
        write("b.rec", rng, shape, counts[1], scales)
        for limit in limits:
            done = subprocess.run(
                [CODETAG, "diff", "a.rec", "b.rec", "--fail-over", limit],
                capture_output=True, text=True)
            assert done.returncode in (0, 1), done.stderr
            failed[limit] += done.returncode
    return list(failed.values())


def main(runs):
    def show(title, limits, **options):
        print(f"{title}: {' '.join(limits)}")
        for shape in SHAPES:
            print(f"  {shape:12}", *(f"{count / runs:6.1%}" for count in
                                     failures(runs, shape, limits, **options)))

    others = [f"{name}=0%" for name in "p50 p99 min max mean stddev".split()]
    show("no change", ["p99=20%", "total=0%", "share=0%", "count=0%", *others])
    show("no change, A longer", ["share=0%", *others], counts=(1500, 150))
    show("no change, B longer", ["share=0%", *others], counts=(150, 1500))
    usual = ["p50=20%", "mean=20%", "p99=20%"]
    show("all rows at the limit", usual, scales=[1.2] * NR_ROWS)
    for scale, count in ((2, 200), (10, 200), (2, 2000)):
        show(f"one row {scale}x, {count} events", usual, counts=(count, count),
             scales=[scale] + [1] * (NR_ROWS - 1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="codetag-") as folder:
        os.chdir(folder)
        main(int(sys.argv[1]) if sys.argv[1:] else 200)
