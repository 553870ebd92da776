"""Starting the testbenches. From the checkout: python -m hdl.testbenches.run MODEL BOARD FOLDER"""

import json
import sys
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import click
from cocotb_tools.runner import get_runner

from hdl.testbenches.components import Bench, cases
from lava_fixed.errors import LavaFixedError
from lava_fixed.model import Model
from lava_fixed_hdl.estimate import choose_plan
from lava_fixed_hdl.export import expected_results, sample_inputs
from lava_fixed_hdl.gateware.axi import AxiTop, PacketCore
from lava_fixed_hdl.gateware.core import patience, sample_cycles
from lava_fixed_hdl.gateware.uart import UartTop
from lava_fixed_hdl.tools import find_program
from lava_fixed_hdl.verilog import to_verilog

BIT_CYCLES = 4


def run_bench(bench, verilog, setup, folder, *, only=None, waves=False):
    """Each test of the bench, with why it failed or ``None``. The log goes in ``folder``."""
    find_program("iverilog", "iverilog")
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "top.v").write_text(verilog)
    (folder / "setup.json").write_text(json.dumps(setup))
    results = folder / "results.xml"
    results.unlink(missing_ok=True)
    runner = get_runner("icarus")
    shared = {"hdl_toplevel": "top", "build_dir": folder, "waves": waves}
    runner.build(sources=[folder / "top.v"], timescale=("1ns", "1ps"), always=True, **shared)
    # Under pytest the runner exits at a failure. The results say more.
    with suppress(SystemExit):
        runner.test(
            f"hdl.testbenches.{bench}_bench",
            results_xml=str(results),
            test_filter=only,
            seed=0,
            log_file=folder / "bench.log",
            **shared,
        )
    outcomes = {}
    for test in ElementTree.parse(results).iter("testcase"):
        faults = [part for part in test if part.tag in ("failure", "error", "skipped")]
        outcomes[test.get("name")] = str(faults[0].attrib) if faults else None
    return outcomes


def run_components(folder, **options):
    bench = Bench(cases())
    return run_bench("components", to_verilog(bench, "top"), bench.setup(), folder, **options)


def run_axi(plan, folder, *, edit=str, n_samples=6, **options):
    """``edit`` may change the Verilog, to plant a fault."""
    inputs = sample_inputs(plan.network, n_samples)
    halved = inputs[:1].copy()
    halved[:, (inputs.shape[1] + 1) // 2 :] = 0
    setup = {
        "inputs": inputs.tolist(),
        "results": expected_results(plan.network, inputs).tolist(),
        "halved_result": expected_results(plan.network, halved)[0].tolist(),
        "patience": patience(plan),
        "cycles": sample_cycles(plan),
    }
    return run_bench("axi", edit(to_verilog(AxiTop(plan), "top")), setup, folder, **options)


def run_uart(model, plan, folder, **options):
    Path(folder).mkdir(parents=True, exist_ok=True)
    model.save(Path(folder) / "model.npz")
    inputs = sample_inputs(plan.network, 2)
    setup = {
        "inputs": inputs.tolist(),
        "results": expected_results(plan.network, inputs).tolist(),
        "cycles": sample_cycles(plan),
        "bit_cycles": BIT_CYCLES,
    }
    top = UartTop(plan, PacketCore(plan), BIT_CYCLES)
    return run_bench("uart", to_verilog(top, "top"), setup, folder, **options)


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("board")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--waves", is_flag=True, help="Only record some samples through the AXI top.")
def main(model_path, board, folder, waves):
    """Test each component, and both tops of MODEL as they would be built for BOARD."""
    model = Model.load(model_path)
    plan = choose_plan(model.network, board)
    benches = {
        "components": run_components,
        "axi": lambda path: run_axi(plan, path),
        "uart": lambda path: run_uart(model, plan, path),
    }
    if waves:
        options = {"n_samples": 3, "only": "back_to_back", "waves": True}
        benches = {"axi": lambda path: run_axi(plan, path, **options)}
    failed = False
    for name, bench in benches.items():
        click.echo(f"Running the {name} bench. Its log is {folder / name / 'bench.log'}", err=True)
        for test, fault in bench(folder / name).items():
            click.echo(f"{'FAIL' if fault else 'pass'}  {name}: {test} {fault or ''}")
            failed |= fault is not None
    if waves:
        click.echo(f"The waves are in {folder / 'axi' / 'top.fst'}")
    sys.exit(failed)


if __name__ == "__main__":
    try:
        main()
    except LavaFixedError as error:
        sys.exit(f"Error: {error}")
