"""The rate equations for a group of 16 lasers: Runge-Kutta 4 in SIMD registers.

A group is a float32 table with a column for each laser. Its variables are rates per step, and the
first two count from the dark threshold, which keeps float32 exact enough where spikes are decided::

    GAIN    = Ga ga (na - n0a) - (all loss in the dark)
    BLEACH  = Gs gs (ns - ns in the dark)
    PHOTONS = Ga ga S
"""

from typing import Any

import numpy as np

from lava_fixed.plumbing.compiling import compiled
from lava_fixed.plumbing.lanes import FLOAT_WIDTH, bits_above, load_row, store_row, where_above
from photonic_sim.bench.hardware import MAX_RATE_PER_STEP

GAIN, BLEACH, PHOTONS = 0, 1, 2
CURRENT_MA, LIGHT_MW, CHARGE_PC = 3, 4, 5
"""The ports that input is added to. Charge waits in the photodiode, and drains into the laser."""
NOISE_MA, ENERGY, MOMENT = 6, 7, 8
(
    LOSS,
    TRANSPARENCY,
    GAIN_DECAY,
    PUMP_PER_MA,
    PUMP_PER_MW,
    ABSORPTION,
    ABSORBER_DECAY,
    SATURATION,
    SPONTANEOUS,
    MW_PER_PHOTON,
    FLOOR,
    DRAIN,
    MA_PER_PC,
    NOISE_RMS_MA,
    N_ROWS,
) = range(9, 24)

TICK_STEPS = 16
"""Noise is drawn, and finished spikes are collected, this often."""
STEP_PARTS = (1, 4, 16)
"""The steps of a spike too bright for them are taken again, in more parts."""


@compiled
def _slopes(table: np.ndarray, state: Any, pump: Any, decay: Any, glow: Any) -> Any:
    gain, bleach, photons = state
    saturation = photons * load_row(table, SATURATION)
    return (
        pump - photons * load_row(table, LOSS) - gain * (photons + decay),
        photons * load_row(table, ABSORPTION)
        - bleach * (saturation + load_row(table, ABSORBER_DECAY)),
        glow + photons * (gain + bleach),
    )


@compiled
def _moved(state: Any, slopes: Any, steps: float) -> Any:
    return state[0] + slopes[0] * steps, state[1] + slopes[1] * steps, state[2] + slopes[2] * steps


@compiled
def _runge_kutta(
    table: np.ndarray, state: Any, pump: Any, decay: Any, glow: Any, steps: float
) -> Any:
    first = _slopes(table, state, pump, decay, glow)
    second = _slopes(table, _moved(state, first, steps / 2), pump, decay, glow)
    total = _moved(first, second, 2.0)
    third = _slopes(table, _moved(state, second, steps / 2), pump, decay, glow)
    total = _moved(total, third, 2.0)
    fourth = _slopes(table, _moved(state, third, steps), pump, decay, glow)
    return _moved(state, _moved(total, fourth, 1.0), steps / 6)


@compiled
def _integrate(table: np.ndarray, n_steps: int, n_parts: int) -> bool:
    """Take steps, each in ``n_parts``. If that proves unstable, change nothing and say so."""
    state = load_row(table, GAIN), load_row(table, BLEACH), load_row(table, PHOTONS)
    charge, peak = load_row(table, CHARGE_PC), state[2]
    energy, moment = load_row(table, ENERGY), load_row(table, MOMENT)
    decay = load_row(table, GAIN_DECAY) - load_row(table, LIGHT_MW) * load_row(table, PUMP_PER_MW)
    steady_pump = (
        (load_row(table, CURRENT_MA) + load_row(table, NOISE_MA)) * load_row(table, PUMP_PER_MA)
        - load_row(table, TRANSPARENCY) * load_row(table, GAIN_DECAY)
        - load_row(table, LOSS) * decay
    )
    pump_per_pc = load_row(table, MA_PER_PC) * load_row(table, PUMP_PER_MA)
    empty = load_row(table, LOSS) + load_row(table, TRANSPARENCY)
    for _ in range(n_steps):
        pump = steady_pump + charge * pump_per_pc
        charge = charge - charge * load_row(table, DRAIN)
        # Spontaneous emission matters only while the carriers move slowly, so it is held a step.
        carriers = state[0] + empty
        glow = carriers * carriers * load_row(table, SPONTANEOUS)
        if n_parts == 1:
            state = _runge_kutta(table, state, pump, decay, glow, 1.0)
        else:
            for _ in range(n_parts):
                state = _runge_kutta(table, state, pump, decay, glow, 1 / n_parts)
        moment = moment + energy
        energy = energy + where_above(state[2], load_row(table, FLOOR), state[2], 0.0)
        peak = where_above(peak, state[2], peak, state[2])
    limit = MAX_RATE_PER_STEP * n_parts
    stable = (
        bits_above(limit, peak)
        & bits_above(limit, peak * load_row(table, SATURATION))
        & bits_above(limit * limit, state[0] * state[0])
    )
    if stable != (1 << FLOAT_WIDTH) - 1:
        return False
    # Inhibition can empty the gain section, and no more.
    store_row(table, GAIN, where_above(state[0] + empty, 0.0, state[0], empty * -1.0))
    store_row(table, BLEACH, state[1])
    store_row(table, PHOTONS, state[2])
    # Left to decay, the charge would turn subnormal, which is slow on some processors.
    store_row(
        table,
        CHARGE_PC,
        where_above(where_above(charge, 0.0, charge, charge * -1.0), 1e-12, charge, 0.0),
    )
    store_row(table, ENERGY, energy)
    store_row(table, MOMENT, moment)
    return True


@compiled
def _draw_noise(table: np.ndarray, key: int, tick: int) -> None:
    """A hash of the time and the laser (SplitMix64), so that a slot can be run again alike."""
    for lane in range(FLOAT_WIDTH):
        word = np.uint64(key) + np.uint64(tick * FLOAT_WIDTH + lane) * np.uint64(0x9E3779B97F4A7C15)
        word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        bits = np.int64(word ^ word >> np.uint64(31))
        # Four uniform draws are near enough normal: the carriers average some sixty ticks.
        total = (bits & 65535) + (bits >> 16 & 65535) + (bits >> 32 & 65535) + (bits >> 48 & 65535)
        table[NOISE_MA, lane] = (total - 131070) * (3**0.5 / 65536) * table[NOISE_RMS_MA, lane]


@compiled
def advance(
    table: np.ndarray,
    step: int,
    end: int,
    events: np.ndarray,
    weights: np.ndarray,
    noise_key: int,
    record: np.ndarray,
) -> tuple[np.ndarray, bool]:
    """Integrate from ``step`` to ``end``. Return the spikes, and whether the step was stable.

    Each row of ``events`` is (time in steps, port, input, amount), in order of time, and adds
    ``amount * weights[input]`` to that port. Each spike is (centre in steps, lane, mW times steps).
    ``record``, unless empty, gets the first three rows of the table before each step.
    """
    spikes = []
    begun = done = 0
    start, noisy = step, table[NOISE_RMS_MA, 0] > 0
    while True:
        # An event between two steps is shared between them, which keeps its time exact.
        for index in range(done, begun):
            _add(table, events, index, weights, max(events[index, 0] - (step - 1), 0.0))
        done = begun
        if step >= end:
            break
        while begun < len(events) and events[begun, 0] < step + 1:
            _add(table, events, begun, weights, min(step + 1 - events[begun, 0], 1.0))
            begun += 1
        stop = min(end, (step // TICK_STEPS + 1) * TICK_STEPS)
        if len(record):
            for row in range(3):
                store_row(record, 3 * (step - start) + row, load_row(table, row))
        if len(record) or begun > done:
            stop = step + 1
        elif begun < len(events) and events[begun, 0] < stop:
            stop = int(events[begun, 0])
        if noisy and step % TICK_STEPS == 0:
            _draw_noise(table, noise_key, step // TICK_STEPS)
        for n_parts in STEP_PARTS:
            if _integrate(table, stop - step, n_parts):
                break
        else:
            return np.empty((0, 3)), False
        step = stop
        if step % TICK_STEPS == 0 or step == end:
            for lane in range(FLOAT_WIDTH):
                energy = table[ENERGY, lane]
                if energy > 0 and table[PHOTONS, lane] < table[FLOOR, lane]:
                    centre = step - np.float64(table[MOMENT, lane] / energy)
                    spikes.append(
                        (centre, float(lane), np.float64(energy * table[MW_PER_PHOTON, lane]))
                    )
                    table[ENERGY, lane] = table[MOMENT, lane] = 0
    found = np.empty((len(spikes), 3))
    for index, spike in enumerate(spikes):
        found[index, 0], found[index, 1], found[index, 2] = spike
    return found, True


@compiled
def _add(
    table: np.ndarray, events: np.ndarray, index: int, weights: np.ndarray, share: float
) -> None:
    port, amount = int(events[index, 1]), events[index, 3] * share
    store_row(
        table, port, load_row(table, port) + load_row(weights, int(events[index, 2])) * amount
    )
