"""The convolutional simulator beside the same network in PyTorch on the CPU.

Both use all cores, go from 8-bit inputs to scores, and must agree exactly.
Run, where torch is installed: python benchmarks/torch_convolution.py
"""

import numpy as np
import torch
from common import best_seconds, mnist
from torch.nn import functional

from lava_fixed import FixedWeightClassifier
from lava_fixed.presets import PRESETS


@torch.inference_mode()
def with_torch(network, inputs, batch_size):
    layer, readout = network.layer, network.readout
    shape, lif = layer.geometry, layer.element
    filters = layer.weights.reshape(-1, *shape.kernel, shape.image_shape[2])
    filters = torch.tensor(filters, dtype=torch.float32).permute(0, 3, 1, 2)
    bias = torch.tensor(lif.bias, dtype=torch.float32)
    schedule = torch.tensor(layer.encoder.schedule.T.copy(), dtype=torch.float32)
    weights = torch.tensor(readout.weights.T, dtype=torch.float32)
    scores = []
    for batch in torch.tensor(inputs).split(batch_size):
        # Channels last, which is the quicker layout on a CPU.
        levels = batch.reshape(-1, *shape.image_shape).long()
        voltage = counts = 0
        for fires in schedule:
            spikes = fires[levels].permute(0, 3, 1, 2)
            voltage = functional.conv2d(spikes, filters, bias, shape.stride).add_(voltage)
            quiet = torch.le(voltage, lif.threshold, out=torch.empty_like(voltage))
            voltage *= quiet
            counts = quiet.add_(counts)
        pooled = functional.avg_pool2d(
            layer.n_steps - counts, shape.pool, ceil_mode=True, divisor_override=1
        )
        scores.append(pooled.permute(0, 2, 3, 1).flatten(1) @ weights)
    return torch.cat(scores).long().numpy() + readout.intercept


def compare(preset, images, labels):
    model = FixedWeightClassifier(**PRESETS[preset]).fit(images[:300], labels[:300]).model_
    inputs, simulator = model.inputs(images), model.simulator
    assert np.array_equal(simulator.run(inputs).scores, with_torch(model.network, inputs, 64))
    ours, *theirs = best_seconds(
        lambda: simulator.run(inputs),
        *(lambda size=size: with_torch(model.network, inputs, size) for size in (16, 64, 256)),
        repeats=2,
    )
    print(
        f"{preset}: {len(inputs) / ours:,.0f} images/s, PyTorch at its best batch size "
        f"{len(inputs) / min(theirs):,.0f}, ratio {min(theirs) / ours:.1f}"
    )


if __name__ == "__main__":
    images, labels = mnist()[2:]
    for preset, n_images in (("image-small", 5000), ("image", 5000), ("image-large", 1000)):
        compare(preset, images[:n_images], labels)
