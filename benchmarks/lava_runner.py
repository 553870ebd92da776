"""The Lava runner against one plain stock graph that streams the same samples.

Each side is timed to the scores, once its graph is up. Only the runner's time includes making the
spikes. The plain graph is slow, so it takes only the first few samples of the runner's.
"""

from lava_fixed.loihi.process import FixedWeightProcess

# isort: split
import time

import numpy as np
from common import mnist
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.proc.io import sink, source
from sklearn.datasets import load_digits

from lava_fixed import FixedWeightClassifier
from lava_fixed.loihi.runner import LavaTarget

N_PLAIN, N_RUNNER = 50, 500


def plain_graph(network, inputs):
    """RingBuffer -> Dense -> LIFReset -> Dense -> Sigma -> RingBuffer, as Lava's tutorials run."""
    start = time.perf_counter()
    process = FixedWeightProcess(network)
    frames = process.frames(inputs)
    spikes = source.RingBuffer(data=frames)
    totals = sink.RingBuffer(shape=process.totals_out.shape, buffer=frames.shape[-1])
    spikes.s_out.connect(process.s_in)
    process.totals_out.connect(totals.a_in)
    process.create_runtime(Loihi2SimCfg(select_tag="fixed_pt"))
    ready = time.perf_counter()
    process.run(RunSteps(frames.shape[-1]))
    scores = process.scores(totals.data.get())
    end = time.perf_counter()
    process.stop()
    return scores, ready - start, len(inputs) / (end - ready)


def runner(network, inputs):
    start = time.perf_counter()
    with LavaTarget(network) as target:
        target.run(inputs[:1])
        ready = time.perf_counter()
        scores = target.run(inputs).scores
        return scores, ready - start, len(inputs) / (time.perf_counter() - ready)


def main():
    X_train, y_train, X_test, _ = mnist()
    images = X_train[:2000].reshape(2000, -1), y_train[:2000], X_test[:N_RUNNER]
    digits, labels = load_digits(return_X_y=True)
    for n_neurons, (X, y, samples) in (
        (250, (digits, labels, digits[:N_RUNNER])),
        (250, images),
        (1000, images),
    ):
        model = FixedWeightClassifier(n_neurons=n_neurons, draw="blind").fit(X, y).model_
        inputs = model.inputs(samples)
        theirs, their_start_s, their_rate = plain_graph(model.network, inputs[:N_PLAIN])
        ours, our_start_s, our_rate = runner(model.network, inputs)
        np.testing.assert_array_equal(ours[:N_PLAIN], theirs)
        np.testing.assert_array_equal(ours, model.scores(samples))
        print(
            f"{X.shape[1]} -> {n_neurons}, 32 steps: runner {our_rate:.0f} samples/s, plain graph "
            f"{their_rate:.1f}: {our_rate / their_rate:.1f} times. Start-up {our_start_s:.1f} s "
            f"with importing Lava, against {their_start_s:.1f} s without."
        )


if __name__ == "__main__":
    main()
