"""Running one sample in Amaranth's simulator, which needs no other tool, to count its cycles."""

from collections.abc import Callable
from typing import Any

import numpy as np
from amaranth.sim import Simulator

from lava_fixed_hdl.gateware.axi import PacketCore
from lava_fixed_hdl.plan import Plan


def run_sample(
    plan: Plan, inputs: np.ndarray, each_cycle: Callable[[], Any] = lambda: None
) -> tuple[list[int], int]:
    """The scores and the class, and the cycles from the first byte's transfer to the class's."""
    core = PacketCore(plan)
    result: list[int] = []
    cycles = 0

    async def send(context: Any) -> None:
        context.set(core.i.valid, 1)
        for index, byte in enumerate(inputs.tolist()):
            context.set(core.i.payload, {"data": byte, "last": index == len(inputs) - 1})
            # Amaranth's `until` prints a traceback when a time limit or Ctrl-C abandons it.
            ready = False
            while not ready:
                _, _, ready = await context.tick().sample(core.i.ready)
        context.set(core.i.valid, 0)

    async def receive(context: Any) -> None:
        nonlocal cycles
        context.set(core.o.ready, 1)
        async for _, _, valid, word in context.tick().sample(core.o.valid, core.o.payload):
            cycles += 1
            each_cycle()
            if valid:
                result.append(word.data)
                if word.last:
                    return

    simulator = Simulator(core)
    simulator.add_clock(1e-8)
    simulator.add_testbench(send, background=True)
    simulator.add_testbench(receive)
    simulator.run()
    return result, cycles
