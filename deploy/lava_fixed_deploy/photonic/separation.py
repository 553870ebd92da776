"""The paper's experiment: four digits, learnt without labels, under noise and bad timing."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np

from lava_fixed.plumbing.progress import progress
from lava_fixed.plumbing.threads import map_blocks
from photonic_sim import Pscnn, Settings, glyphs, noisy_glyphs

KINDS = {"STDP": 0, "first layer random": 1, "all layers random": 100}
"""The network and its two controls, by their number of frozen layers."""
PAPER_SIGMA = 0.06
SIGMAS = (0.02, 0.04, PAPER_SIGMA, 0.07, 0.08, 0.09, 0.1, 0.12, 0.15)
CHECKED_SIGMAS = (PAPER_SIGMA, 0.08, 0.1, 0.12, 0.15)
SNRS_DB = (40, 30, 25, 20, 15, 10, 3)
SLOT_SHARES = (1, 0.9, 0.8, 0.7, 0.6)
SKEWS_PS = (-400, -200, -100, 0, 100, 200, 400, 800)


class Effort(NamedTuple):
    n_seeds: int
    n_swept_seeds: int
    """Of these, how many networks also meet current noise and bad timing."""
    n_copies: int
    """Of each digit at the paper's pixel noise, on the equations. Other levels get a tenth."""


@dataclass(frozen=True)
class Separation:
    """Errors are means over the seeds, on the rate equations unless their name says otherwise."""

    effort: Effort
    n_separated: dict[str, int]
    error_at_paper_sigma: dict[str, float]
    event_error_by_sigma: dict[str, dict[float, float]]
    error_by_sigma: dict[float, float]
    """One fresh copy of each digit for each seed."""
    agreement: float
    """Of event mode with the equations, on those copies."""
    error_by_snr_db: dict[float, float]
    error_by_slot_ns: dict[float, float]
    error_by_skew_ps: dict[float, float]


def train_networks(settings: Settings, n_seeds: int) -> dict[str, list[Pscnn]]:
    """Each kind of network, for each seed, on the equations."""

    def train(job: tuple[int, int]) -> Pscnn:
        seed = (settings.learning.seed + job[1]) % 2**32
        return Pscnn(settings, n_frozen_layers=job[0], seed=seed).fit(*glyphs())

    jobs = [(n_frozen, seed) for n_frozen in KINDS.values() for seed in range(n_seeds)]
    # Not `map_blocks`, which `fit` itself calls.
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        made = list(progress(pool.map(train, jobs), "Training", total=len(jobs), unit="network"))
    return {kind: made[i * n_seeds : (i + 1) * n_seeds] for i, kind in enumerate(KINDS)}


def separate(networks: dict[str, list[Pscnn]], effort: Effort) -> Separation:
    learnt = networks["STDP"]
    settings, swept = learnt[0].settings, learnt[: effort.n_swept_seeds]
    images, labels, shares = _distinct(learnt[0], *noisy_glyphs(effort.n_copies, PAPER_SIGMA))
    at_paper_sigma = {
        kind: float(np.mean([shares @ (n.predict(images).labels != labels) for n in group]))
        for kind, group in progress(networks.items(), "Adding pixel noise", unit="kind")
    }

    by_sigma, agreed = {}, []
    for sigma in progress(CHECKED_SIGMAS, "Comparing the modes", unit="level"):
        errors = []
        for seed, network in enumerate(learnt):
            images, labels = noisy_glyphs(1, sigma, _seed(sigma, seed))
            exact = network.predict(images)
            errors.append(exact.error(labels))
            agreed.append(1 - network.predict(images, mode="event").error(exact.labels))
        by_sigma[sigma] = float(np.mean(errors))

    def event_error(group: list[Pscnn], sigma: float) -> float:
        errors = []
        for seed, network in enumerate(group):
            images, labels = noisy_glyphs(effort.n_copies // 10 + 1, sigma, _seed(sigma, seed))
            errors.append(network.predict(images, mode="event").error(labels))
        return float(np.mean(errors))

    def sweep(name: str, values: dict[float, float]) -> dict[float, float]:
        levels = progress(values.items(), f"Sweeping {name}", unit="level")
        return {shown: _error(swept, **{name: value}) for shown, value in levels}

    bias_ma, slot_ns = settings.hardware.laser.bias_ma, settings.timing.slot_ns
    return Separation(
        effort,
        # Each laser is named by its own wins, so all four are named just if all four differ.
        {k: sum(int(n.readout.any(axis=1).all()) for n in group) for k, group in networks.items()},
        at_paper_sigma,
        {
            k: {sigma: event_error(group, sigma) for sigma in SIGMAS}
            for k, group in networks.items()
        },
        by_sigma,
        float(np.mean(agreed)),
        sweep("noise_ma", {snr: bias_ma * 10 ** (-snr / 20) for snr in SNRS_DB}),
        sweep("slot_ns", {round(share * slot_ns, 3): share * slot_ns for share in SLOT_SHARES}),
        sweep("skew_ps", {skew: skew for skew in SKEWS_PS}),
    )


def _seed(sigma: float, index: int) -> int:
    return round(1000 * sigma) * 1000 + index


def _error(networks: list[Pscnn], **changes: Any) -> float:
    images, labels = glyphs()
    runs = [n.changed(**changes).predict(images, trial=i) for i, n in enumerate(networks)]
    return float(np.mean([run.error(labels) for run in runs]))


def _distinct(
    network: Pscnn, images: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One image and label for each distinct output of the retimers, and its share of them all.

    On a flawless bench nothing else of an image goes any further, so the rest need not be run.
    """
    contrast: Any = network.circuit("equations").contrast

    def key(one: slice) -> int:
        drive, _ = contrast.ganglion_drive(network.ink(images[one.start]), 0)
        return hash((labels[one.start], drive.events.tobytes()))

    keys = list(progress(map_blocks(key, len(images), 1), "Scanning", total=len(images)))
    _, first, sizes = np.unique(keys, return_index=True, return_counts=True)
    return images[first], labels[first], sizes / len(images)
