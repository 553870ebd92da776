"""Unsupervised learning. Each rule gives new weights for the laser that fired."""

import numpy as np

from photonic_sim.bench.signals import Pulses
from photonic_sim.pscnn.layout import LayerPlan
from photonic_sim.settings import Learning


def by_timing(weights: np.ndarray, arrivals: Pulses, spike_ns: float, rule: Learning) -> np.ndarray:
    """Inputs that came before the spike gain weight, and the others lose it.

    The bound lets the early inputs fire the laser only together, and only ahead of the late ones.
    So a laser that has learnt one pattern leaves the others to the lasers after it.
    """
    lead_ns = spike_ns - arrivals.time_ns
    causal = lead_ns >= min(rule.causal_ps / 1000, lead_ns.max())
    change = np.where(causal, 1, -1) * np.exp(-np.abs(lead_ns) / rule.timing_window_ns)
    changes = np.bincount(arrivals.channel, rule.timing_rate * change, len(weights))
    bound = rule.timing_margin / causal.sum()
    return (weights + changes).clip(-bound, bound)


def by_presence(
    weights: np.ndarray, arrivals: Pulses, spike_ns: float, rule: Learning
) -> np.ndarray:
    """Inputs that fired gain a constant step, whenever they came, and the others lose one."""
    present = np.bincount(arrivals.channel, minlength=len(weights)) > 0
    bound = rule.constant_margin / present.sum()
    return (weights + np.where(present, 1, -1) * rule.constant_step * bound).clip(0, bound)


def random_weights(plan: LayerPlan, rule: Learning, rng: np.random.Generator) -> np.ndarray:
    """(n_inputs, n_lasers): signed weights that fire a laser for some volleys and not for others.

    The first layer starts from these, and the control keeps them. Each laser's sum to 0, so
    that a blank window, whose pulses all come at once, fires none.
    """
    spread = rule.initial_spread / plan.delays.size**0.5
    weights = rng.normal(0, spread, (plan.n_inputs, plan.n_lasers))
    return weights - weights.mean(axis=0)


def eager_weights(
    plan: LayerPlan, volley_size: float, rule: Learning, rng: np.random.Generator
) -> np.ndarray:
    """Where later layers start: an untrained laser fires for any volley of about the usual size."""
    spread = rng.uniform(0.8, 1.2, (plan.n_inputs, plan.n_lasers))
    return spread * rule.initial_drive / max(volley_size, 1)
