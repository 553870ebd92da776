"""Fitting the FPGA estimator to nextpnr's counts of the designs in fpga_estimates.json.

It prints each estimate beside its count, and the two figures for each family that
lava_fixed_hdl/plan/resources.py should hold. With --measure it first counts the designs that have
no count yet, at about half a minute each. Remove the counts after a change to the gateware.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from lava_fixed import FixedWeightClassifier
from lava_fixed_hdl.boards import BOARDS
from lava_fixed_hdl.estimate import choose_plan, estimate_plan
from lava_fixed_hdl.estimate.figures import count_resources
from lava_fixed_hdl.export import design_files
from lava_fixed_hdl.plan import Parallelism
from lava_fixed_hdl.plan.resources import FAMILIES
from lava_fixed_hdl.synth import toolchain
from lava_fixed_hdl.tools import Stopwatch

RECORD = Path(__file__).with_suffix(".json")


def plan_of(design):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 256, (200, *design["shape"]), dtype=np.uint8)
    y = np.arange(200) % design["classes"]
    settings = {"draw": "blind"} | design["settings"]
    network = FixedWeightClassifier(**settings, random_state=0).fit(X, y).model_.network
    return choose_plan(network, design["board"], Parallelism(*design["parallelism"]))


def measure(design, plan):
    """Packing settles the counts, so nothing need be placed."""
    board = BOARDS[design["board"]]
    with tempfile.TemporaryDirectory() as scratch, Stopwatch(design["name"]) as stopwatch:
        folder = Path(scratch)
        for name, text in design_files(plan).items():
            (folder / name).write_text(text)
        toolchain.run_yosys(plan, board, board.clock_mhz, folder, stopwatch)
        packed = toolchain.run_nextpnr(board, folder, stopwatch, "--pack-only")
    return {"luts": packed.luts, "memories": packed.memories, "multipliers": packed.multipliers}


def main():
    designs = json.loads(RECORD.read_text())
    plans = [plan_of(design) for design in designs]
    for design, plan in zip(designs, plans, strict=True):
        if "--measure" in sys.argv and "nextpnr" not in design:
            design["nextpnr"] = measure(design, plan)
            RECORD.write_text("[\n" + ",\n".join(map(json.dumps, designs)) + "\n]\n")

    rows = {family: [] for family in FAMILIES}
    for design, plan in zip(designs, plans, strict=True):
        if not (real := design.get("nextpnr")):
            continue
        board = BOARDS[design["board"]]
        guess = estimate_plan(plan, board)
        print(
            f"{design['name']:22} {board.name:11}"
            f"LUTs {guess.luts:6} / {real['luts']:6} = {guess.luts / real['luts']:.2f}   "
            f"block RAMs {guess.memories:3} / {real['memories']:3}   "
            f"multipliers {guess.multipliers:2} / {real['multipliers']:2}"
        )
        used = count_resources(plan, board)
        rows[board.family].append(np.array([1, used.counted_luts]) / real["luts"])
    for family, shares in rows.items():
        base_luts, scale = nnls(np.array(shares), np.ones(len(shares)))[0]
        print(f"{family}: base_luts={base_luts:.0f}, scale={scale:.2f}")


if __name__ == "__main__":
    main()
