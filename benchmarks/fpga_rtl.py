"""The target `rtl` against the other ways to simulate the same design: the `image` preset."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import mnist, seconds

from lava_fixed import FixedWeightClassifier
from lava_fixed.presets import PRESETS
from lava_fixed_hdl.export import DESIGN, TESTBENCH, design_files
from lava_fixed_hdl.rtl import RtlTarget
from lava_fixed_hdl.synth.latency import run_sample

ICARUS_SAMPLES = 3


def main():
    X_train, y_train, X_test, _ = mnist()
    classifier = FixedWeightClassifier(**PRESETS["image"], random_state=0)
    model = classifier.fit(X_train[:1000], y_train[:1000]).model_
    inputs, expected = model.inputs(X_test), model.scores(X_test)

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LAVA_FIXED_CACHE"] = scratch
        compiling_s = seconds(lambda: RtlTarget(model.network))
        target = RtlTarget(model.network)
        rtl_s = seconds(lambda: np.testing.assert_equal(target.run(inputs).scores, expected))

        for name, text in design_files(target.plan, ICARUS_SAMPLES).items():
            (Path(scratch) / name).write_text(text)
        subprocess.run(["iverilog", "-o", "test", TESTBENCH, DESIGN], cwd=scratch, check=True)
        icarus_s = seconds(
            lambda: subprocess.run(["vvp", "test"], cwd=scratch, check=True, capture_output=True)
        )
    others_s = {
        "Icarus": icarus_s / ICARUS_SAMPLES,
        "Amaranth's simulator": seconds(lambda: run_sample(target.plan, inputs[0])),
    }
    print(
        f"rtl: {compiling_s:.1f} s to compile, {rtl_s:.1f} s for {len(inputs):,} images, all equal"
    )
    for name, image_s in others_s.items():
        ratio = image_s * len(inputs) / (compiling_s + rtl_s)
        print(f"{name}: {image_s:.2f} s an image, so {ratio:,.0f} times as long for them all")


if __name__ == "__main__":
    main()
