"""The settings that `tune` tries, unless the user fixes or lists them."""

from typing import Any

from lava_fixed.errors import LavaFixedError, check_integer
from lava_fixed.fitting.layers import geometry_for, image_shape
from lava_fixed.limits import MAX_STEPS
from lava_fixed.network.geometries import Convolution
from lava_fixed.settings import USUAL_NEURONS, ClassifierSettings
from lava_fixed_deploy.experiments.budget import Budget
from lava_fixed_deploy.experiments.grids import Parameters

_FILTERS = [1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128]
_NEURONS = [1, 2, 4, 8, 16, 32, 48, 64, 96, 128, 192, 256, 384, 512]
_CHOSEN_NEURONS = [1, 2, 4, 8, 16, 32, 64, 128, USUAL_NEURONS]


def search_space(
    settings: Parameters, grid: dict[str, list[Any]], sample_shape: tuple[int, ...], budget: Budget
) -> dict[str, list[Any]]:
    """Convolutions for images, and dense layers for tables or with ``kernel_size=None``."""
    given = settings | {name: values[0] for name, values in grid.items()}
    shape = image_shape(ClassifierSettings(**given), sample_shape)
    space: dict[str, list[Any]]
    asks_to_choose = given.get("draw") == "chosen" or given.get("encoder") == "graded"
    if shape and given.get("kernel_size", "auto") is not None and not asks_to_choose:
        usual = geometry_for(ClassifierSettings(kernel_size="auto"), shape, 0)
        assert isinstance(usual, Convolution)
        kernel, stride = min(usual.kernel), min(usual.stride)
        space = {
            "n_neurons": _FILTERS,
            "n_steps": [1, 2, 4, 8],
            "kernel_size": [max(kernel - 2, min(kernel, 2)), kernel],
            "stride": [stride, stride + 1],
            "weight_bits": [4],
            "voltage_decay": [0],
        }
    elif _chooses(given):
        # Labels choose neurons that suit the steps, so even one step does well.
        space = {"n_neurons": _CHOSEN_NEURONS, "n_steps": [1, 2, 4, 8, 32]}
    else:
        space = {"n_neurons": _NEURONS, "n_steps": [2, 4, 8, 16, 32], "element": ["lif", "adder"]}
        if budget.board_name or budget.loihi_cores:
            space["weight_bits"] = [4, None]
    if fewest := settings.get("max_spikes"):
        check_integer("max_spikes", fewest, 1, MAX_STEPS)
        enough = [n for n in space["n_steps"] if n >= fewest]
        space["n_steps"] = enough or [1 << (fewest - 1).bit_length()]
    return {name: values for name, values in space.items() if name not in settings} | grid


def _chooses(given: Parameters) -> bool:
    settings = ClassifierSettings(**given)
    try:
        settings.check_settings()
    except LavaFixedError:
        return False  # Other points of the grid may be sound, and `grid_points` names the fault.
    return settings.chooses()
