"""Four black and white 12 x 12 digits, drawn for this project, and noisy copies of them."""

import numpy as np

_DRAWING = """
............ ............ ............ ............
..########.. ..########.. ..########.. ..########..
..########.. ..########.. ..########.. ..########..
..##........ ..##........ ........##.. ..##....##..
..##........ ..##........ .......##... ..##....##..
..########.. ..########.. ......##.... ..########..
..########.. ..########.. .....##..... ..########..
........##.. ..##....##.. ....##...... ..##....##..
........##.. ..##....##.. ....##...... ..##....##..
..########.. ..########.. ....##...... ..########..
..########.. ..########.. ....##...... ..########..
............ ............ ............ ............
"""


def glyphs() -> tuple[np.ndarray, np.ndarray]:
    """The images, (4, 12, 12) with 1 for ink, and their labels, 5 to 8."""
    rows = [[list(row) for row in line.split()] for line in _DRAWING.strip().splitlines()]
    return (np.array(rows) == "#").swapaxes(0, 1).astype(float), np.arange(5, 9)


def noisy_glyphs(n_copies: int, sigma: float, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """``n_copies`` of each digit, with normal noise added to each pixel."""
    images, labels = glyphs()
    copies = np.tile(images, (n_copies, 1, 1))
    noise = np.random.default_rng(seed).normal(0, sigma, copies.shape)
    return copies + noise, np.tile(labels, n_copies)
