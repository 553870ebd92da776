"""From drives to spikes, as `lava_fixed.network.LIF` defines them."""

from typing import Any

import numpy as np
from amaranth.hdl import Cat, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lava_fixed.network.elements import FRACTION_BITS, LIF, VOLTAGE_LIMIT
from lava_fixed.network.interval import Interval
from lava_fixed_hdl.gateware.blocks import (
    Counter,
    Term,
    Wire,
    bounds_of,
    delay,
    delay_flag,
    look_up,
    register,
    shape_of,
    sum_tree,
    unstoppable,
)
from lava_fixed_hdl.widths import Widths, decay_terms


class Neurons(wiring.Component):
    """A group of neurons, which takes all of its steps before the next group takes its place.

    ``bias`` is (n_groups, lanes). Steps must come at least `Widths.neuron_cycles` apart.
    """

    def __init__(self, widths: Widths, lif: LIF, drive: Shape, bias: np.ndarray) -> None:
        self.widths, self.lif, self.bias = widths, lif, bias
        lanes = bias.shape[1]
        super().__init__({"i": In(unstoppable(drive, lanes)), "o": Out(unstoppable(1, lanes))})

    def elaborate(self, platform: Any) -> Module:
        m, widths = Module(), self.widths
        step = Counter(m, widths.n_rounds, self.i.valid, "step")
        valid, first, inflows = self.i.valid, step.first, list(self.i.payload)
        fraction = FRACTION_BITS if widths.leaky else 0

        if widths.keeps_current or self.bias.any():
            group = Counter(m, len(self.bias), step.wraps, "group")
            shapes = [shape_of(bounds_of(self.bias))] * len(inflows)
            biases = look_up(m, self.bias, shapes, group.value, "biases")
            for lane, (drive, bias) in enumerate(zip(inflows, biases, strict=True)):
                total = self._current(m, drive, step.first, lane) + bias.shift_left(fraction)
                inflows[lane] = delay(m, total, 1, f"inflow{lane}")
            valid, first = delay_flag(m, valid, 2, "inflow_valid"), delay(m, first, 2, "first")
        else:
            inflows = [drive.shift_left(fraction) for drive in inflows]

        integrate = self._leak_and_fire if widths.leaky else self._sum_and_fire
        for lane, inflow in enumerate(inflows):
            m.d.comb += self.o.payload[lane].eq(integrate(m, inflow, valid, first, lane))
        m.d.comb += self.o.valid.eq(delay_flag(m, valid, 1 + widths.leaky, "valid"))
        return m

    def _current(self, m: Module, drive: Wire, first: Value, lane: int) -> Value:
        if not self.widths.keeps_current:
            drive = delay(m, drive, 1, f"current{lane}")
            return drive.shift_left(FRACTION_BITS) if self.widths.leaky else drive
        current = register(signed(self.widths.layer.current.bits), f"current{lane}")
        kept = _decay(m, current, int(self.lif.current_decay), f"current{lane}_decay")
        with m.If(self.i.valid):
            m.d.sync += current.eq(Mux(first, 0, kept) + drive.shift_left(FRACTION_BITS))
        return current

    def _sum_and_fire(
        self, m: Module, inflow: Value, valid: Value, first: Value, lane: int
    ) -> Value:
        """The voltage is kept less the threshold and one, so its sign says whether it fires."""
        rest = -int(self.lif.threshold) - 1
        low, high = (bound >> FRACTION_BITS for bound in self.widths.layer.voltage)
        margin = register(signed(Interval(low + rest, high + rest).bits), f"margin{lane}")
        fired = ~margin[-1]
        with m.If(valid):
            m.d.sync += margin.eq(Mux(first | fired, rest, margin) + inflow)
        return fired

    def _leak_and_fire(
        self, m: Module, inflow: Value, valid: Value, first: Value, lane: int
    ) -> Value:
        voltage = register(signed(self.widths.layer.voltage.bits), f"voltage{lane}")
        fired = register(1, f"fired{lane}")
        m.d.sync += fired.eq(voltage > int(self.lif.threshold) << FRACTION_BITS)
        held = voltage
        if self.widths.saturates:
            # Only the lower limit matters: a voltage above the upper one fires and is reset.
            held = register(signed(Interval(-VOLTAGE_LIMIT, 0).bits), f"saturated{lane}")
            m.d.sync += held.eq(Mux(voltage < -VOLTAGE_LIMIT, -VOLTAGE_LIMIT, voltage))
        kept = _decay(m, held, int(self.lif.voltage_decay), f"voltage{lane}_decay")
        with m.If(valid):
            m.d.sync += voltage.eq(Mux(first | fired, 0, kept) + inflow)
        return fired


def _decay(m: Module, state: Signal, rate: int, name: str) -> Value:
    """`lava_fixed.arithmetic.decay`, by shifts and adds, `decay_cycles` later."""
    shift, digits = decay_terms(rate)
    bounds = Interval.signed(len(state))
    # Ones under a negative state make the final shift round towards zero.
    scaled = Cat(state[-1].replicate(shift), state).as_signed()
    terms = [Term(scaled, Interval.signed(len(scaled)))]
    terms += [Term(state.shift_left(up), bounds.times(1 << up), -sign) for sign, up in digits]
    return sum_tree(m, terms, name)[shift:][: len(state)].as_signed()
