"""The AXI4-Stream top as Verilog, with a testbench and vectors that stand alone."""

import json
from pathlib import Path

import numpy as np

from lava_fixed.errors import LavaFixedError, require_extra
from lava_fixed.model import Model
from lava_fixed.network import Network
from lava_fixed.plumbing.files import PathLike, write_bytes
from lava_fixed.simulator import Simulator
from lava_fixed_hdl.boards import DEFAULT_BOARD
from lava_fixed_hdl.estimate import Estimate, choose_plan, estimate
from lava_fixed_hdl.gateware.axi import AXI_TOP, AxiTop
from lava_fixed_hdl.gateware.core import patience, sample_cycles
from lava_fixed_hdl.plan import Parallelism, Plan
from lava_fixed_hdl.protocol import model_tag
from lava_fixed_hdl.tools import Stopwatch
from lava_fixed_hdl.verilog import render, to_verilog

DESIGN = "lava_fixed_axi.v"
TESTBENCH = "lava_fixed_testbench.v"
DESCRIPTION = "lava_fixed_model.json"
_N_SAMPLES = 6


def export_verilog(
    model: Model,
    folder: PathLike,
    board_name: str = DEFAULT_BOARD,
    parallelism: Parallelism | None = None,
) -> Estimate:
    """Write the design, its testbench and vectors, and `Model.describe`, as ``lava_fixed_*``.

    Unless it is given, the parallelism is that which `synth` would choose for the board.
    The result says whether the design would fit that board.
    """
    require_extra("fpga", "yowasp_yosys")
    plan = choose_plan(model.network, board_name, parallelism)
    path = make_folder(folder)
    with Stopwatch("Generating") as stopwatch:
        files = design_files(plan, stopwatch=stopwatch)
    files[DESCRIPTION] = json.dumps(model.describe()) + "\n"
    for name, text in files.items():
        write_bytes(path / name, text.encode())
    return estimate(model.network, board_name, plan.parallelism)


def make_folder(folder: PathLike) -> Path:
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LavaFixedError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    return Path(folder)


def design_files(
    plan: Plan, n_samples: int = _N_SAMPLES, stopwatch: Stopwatch | None = None
) -> dict[str, str]:
    """The text of the design, the testbench and the vectors, by file name."""
    network, digits = plan.network, plan.widths.word_bits // 4
    inputs = sample_inputs(network, n_samples)
    results = expected_results(network, inputs).tolist()
    header = render("header.v", plan=plan, cycles=sample_cycles(plan), tag=model_tag(network).hex())
    return {
        DESIGN: header + to_verilog(AxiTop(plan), AXI_TOP, stopwatch),
        TESTBENCH: render("testbench.v", plan=plan, patience=patience(plan), n_samples=n_samples),
        "lava_fixed_inputs.hex": "".join(row.tobytes().hex(" ") + "\n" for row in inputs),
        "lava_fixed_expected.hex": "".join(
            " ".join(f"{word % 16**digits:0{digits}x}" for word in row) + "\n" for row in results
        ),
    }


def sample_inputs(network: Network, n_samples: int) -> np.ndarray:
    """Seeded inputs: random, full scale, all zero, and then random with more and more zeros."""
    rng = np.random.default_rng(0)
    inputs = rng.integers(0, 256, (n_samples, network.layer.n_features), dtype=np.uint8)
    inputs[rng.random(inputs.shape) < np.arange(n_samples)[:, None] / (n_samples + 1)] = 0
    inputs[1:2], inputs[2:3] = 255, 0
    return inputs


def expected_results(network: Network, inputs: np.ndarray) -> np.ndarray:
    """For each sample, the simulator's scores and then the index of the class."""
    scores = Simulator(network).run(inputs).scores
    return np.column_stack([scores, scores.argmax(axis=1)])
