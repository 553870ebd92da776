"""The whole network: a sample's bytes in, its scores and class out."""

from typing import Any

import numpy as np
from amaranth.hdl import Module, Shape, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lava_fixed.network.elements import LIF
from lava_fixed_hdl.gateware.blocks import moves, packets, shape_of, unstoppable
from lava_fixed_hdl.gateware.encoders import BinaryEncoder, Keyer, PoissonEncoder, RegularEncoder
from lava_fixed_hdl.gateware.neurons import Neurons
from lava_fixed_hdl.gateware.readout import ArgMax, Products, Scores
from lava_fixed_hdl.gateware.streams import Accumulator, Queue, Split, chain
from lava_fixed_hdl.gateware.synapses import ConstantSynapses, StoredSynapses
from lava_fixed_hdl.gateware.windows import Windows
from lava_fixed_hdl.plan import Plan


class Core(wiring.Component):
    """Takes ``n_features`` bytes for each sample. Gives a packet of its scores, then its class.

    ``spikes`` shows the layer's spikes, a group's at each step. Adders leave it idle.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        super().__init__(
            {
                "i": In(stream.Signature(8)),
                "o": Out(packets(signed(plan.widths.word_bits))),
                "spikes": Out(unstoppable(1, plan.lanes)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, plan = Module(), self.plan
        windows = Windows(plan)
        counts = self._pool(m, self._count(m, self._encode(m, windows)))
        queue = Queue(counts.payload.shape(), plan.queue_depth, plan.queue_slack)
        m.d.comb += windows.room.eq(queue.room)
        wiring.connect(m, self._read_out(m, chain(m, counts, counts=queue)), wiring.flipped(self.o))
        return m

    def _encode(self, m: Module, windows: Windows) -> Any:
        plan, layer = self.plan, self.plan.network.layer
        source = wiring.flipped(self.i)
        if not plan.widths.poisson:
            encoder = BinaryEncoder(plan) if plan.widths.binary else RegularEncoder(plan)
            return chain(m, source, windows=windows, encoder=encoder)
        keyer, poisson = Keyer(layer.n_features, layer.encoder.seed), PoissonEncoder(plan)
        wiring.connect(m, keyer.key, poisson.key)
        return chain(m, source, keyer=keyer, windows=windows, encoder=poisson)

    def _count(self, m: Module, source: Any) -> Any:
        plan, widths, layer = self.plan, self.plan.widths, self.plan.network.layer
        weights = plan.layer_weights()
        lif = layer.element if isinstance(layer.element, LIF) else None
        bias = plan.by_group(lif.bias if lif else np.zeros(layer.n_filters, np.int64))
        if plan.constant:
            # The tables take the bias for free, unless it must stay out of a decaying current.
            offsets = bias[0] * (not widths.keeps_current)
            source = chain(m, source, synapses=ConstantSynapses(weights[0, 0], offsets))
            bias = bias - offsets
        else:
            synapses = StoredSynapses(
                weights, int(layer.weight_bits), widths.n_rounds, plan.travel_cycles
            )
            shapes = shape_of(synapses.bounds), shape_of(widths.layer.drive)
            drive = Accumulator(shapes, plan.lanes, plan.n_chunks)
            source = chain(m, source, synapses=synapses, drive=drive)
        if lif:
            source = chain(m, source, neurons=Neurons(widths, lif, _item(source), bias))
            m.d.comb += [self.spikes.valid.eq(source.valid), self.spikes.payload.eq(source.payload)]
        shapes = _item(source), shape_of(widths.neuron_counts)
        counter = Accumulator(shapes, plan.lanes, widths.n_rounds, doubling=widths.binary)
        return chain(m, source, counter=counter)

    def _pool(self, m: Module, source: Any) -> Any:
        plan, lanes = self.plan, self.plan.slice_lanes
        single, pooled = _item(source), shape_of(plan.widths.layer.counts)
        (rows, columns), depth = plan.grid, plan.position_slices
        return chain(
            m,
            source,
            slices=Split(single, plan.lanes, lanes, paced=True),
            pool_across=Accumulator(
                (single, pooled), lanes, plan.pool[1], depth=depth, length=columns
            ),
            pool_down=Accumulator(
                (pooled, pooled),
                lanes,
                plan.pool[0],
                depth=depth * plan.pooled_grid[1],
                length=rows,
            ),
        )

    def _read_out(self, m: Module, source: Any) -> Any:
        plan, widths, network = self.plan, self.plan.widths, self.plan.network
        count, total = _item(source), signed(widths.readout.totals.bits)
        score = signed(widths.readout.scores.bits)
        products = Products(count, plan.readout_weights())
        m.d.comb += products.resume.eq(moves(self.o) & self.o.payload.last)
        return chain(
            m,
            source,
            single_counts=Split(count, plan.slice_lanes, 1),
            products=products,
            totals=Accumulator(
                (products.product, total), plan.classes, plan.n_counts, depth=plan.n_folds
            ),
            waiting_totals=Queue(data.ArrayLayout(total, plan.classes), plan.n_folds, slack=0),
            single_totals=Split(total, plan.classes, 1),
            scores=Scores(total, score, network.readout.intercept, plan.n_folds * plan.classes),
            arg_max=ArgMax(score, network.n_classes, widths.word_bits),
        )


def _item(port: Any) -> Shape:
    return Shape.cast(port.payload.shape().elem_shape)
