"""The photonic report's page. Each chart draws on a figure, and its docstring describes it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lava_fixed.plumbing.files import PathLike
from lava_fixed_deploy import pages
from lava_fixed_deploy.photonic.claims import N_PIXELS, latencies_ns
from lava_fixed_deploy.photonic.reproduction import Reproduction
from lava_fixed_deploy.photonic.separation import PAPER_SIGMA, Separation
from lava_fixed_deploy.photonic.survival import ALLOWED_LOSS, Survival
from photonic_sim import Bank, Drive, Hardware, Pscnn, glyphs
from photonic_sim.bench.characterisation import PROBE_NS, Character, pulse_rates_ghz
from photonic_sim.pscnn.layout import count_lasers

N_SHOWN_PATTERNS = 16


def write_photonic_page(made: Reproduction, path: PathLike) -> None:
    charts = {}

    def draw(
        function: Callable[..., None], *arguments: Any, size: tuple[float, float] = (4.8, 3)
    ) -> None:
        with pages.drawing(*size) as figure:
            function(figure, *arguments)
            charts[function.__name__] = pages.inline(figure, function.__doc__ or "")

    draw(regimes, made.settings.hardware, made.laser)
    draw(latency, made.laser)
    draw(traces, made.settings.hardware, made.laser, size=(9.6, 3.4))
    if made.network and made.separation:
        draw(contrast_code, made.network)
        draw(contrast_maps, made.network)
        draw(slots, made.network, size=(9.6, 4.6))
        draw(patterns, made.network, size=(9.6, 0.9))
        draw(pixel_noise, made.separation)
        draw(current_noise, made.separation)
        draw(timing_errors, made.separation, size=(9.6, 2.6))
        draw(frame_rates, made.network)
    if made.survivals:
        draw(tolerances, made.survivals, size=(9.6, 3))
    context = {**vars(made), "claims": made.claims, "changes": made.settings.unusual()}
    pages.write_page(path, "photonic.html", charts=charts, paper_sigma=PAPER_SIGMA, **context)


def regimes(figure: Figure, hardware: Hardware, laser: Character) -> None:
    """The laser's own pulse rate against its bias."""
    threshold_ma = hardware.laser.threshold_ma
    bias_ma = np.linspace(min(0.75 * threshold_ma, laser.bias_ma), 1.5 * threshold_ma, 64)
    axes = figure.subplots()
    axes.plot(bias_ma, pulse_rates_ghz(hardware, bias_ma), ".-")
    if onset_ma := laser.self_pulsing_from_ma:
        axes.axvspan(bias_ma[0], onset_ma, color=pages.GREEN, alpha=0.12, label="excitable")
        axes.axvspan(onset_ma, bias_ma[-1], color=pages.ORANGE, alpha=0.12, label="self-pulsing")
    axes.axvline(laser.bias_ma, color=pages.GREY, linestyle="--", label="bias in use")
    axes.set(xlabel="bias (mA)", ylabel="pulse rate without input (GHz)")
    axes.legend(loc="lower right")


def latency(figure: Figure, laser: Character) -> None:
    """Spike latency against the strength of a pulse."""
    axes = figure.subplots()
    axes.plot(list(laser.latency_ps), list(laser.latency_ps.values()), "o-")
    axes.set(xlabel="pulse, in multiples of the threshold", ylabel="latency (ps)", ylim=0)


def traces(figure: Figure, hardware: Hardware, laser: Character) -> None:
    """Gain and output power for five patterns of pulses."""
    lifetime_ns = hardware.laser.gain_lifetime_ns
    cases = {
        "too weak": (0.9, 0, 0),
        "fires": (1.5, 0, 0),
        "summation": (0.7, 0.7, 0),
        "inhibition": (-0.9, 1.5, 0),
        "refractory": (1.5, 0, 1.5),
    }
    strengths = np.transpose(list(cases.values())) * laser.threshold_current_ma
    drive = Drive.current(np.array([0.3, 0.6, 1.5]) * lifetime_ns, PROBE_NS, strengths)
    trace = Bank(hardware, len(cases)).trace(drive, 3 * lifetime_ns)
    above, below = figure.subplots(2, len(cases), sharex=True, sharey="row")
    for index, name in enumerate(cases):
        above[index].plot(trace.time_ns, trace.gain_per_ns[:, index])
        above[index].axhline(0, color=pages.GREY, linestyle="--", linewidth=0.8)
        above[index].set_title(name)
        below[index].plot(trace.time_ns, trace.power_mw[:, index], color=pages.RED)
        below[index].set_xlabel("time (ns)")
    above[0].set_ylabel("net gain (1/ns)")
    below[0].set_ylabel("output (mW)")


def contrast_code(figure: Figure, network: Pscnn) -> None:
    """The ganglion laser's latency for each contrast."""
    axes = figure.subplots()
    axes.plot(latencies_ns(network).T, "o-", label=["centre is paper", "centre is ink"])
    axes.set(xlabel="surround pixels of ink", ylabel="latency in the slot (ns)")
    axes.legend()


def contrast_maps(figure: Figure, network: Pscnn) -> None:
    """The four digits, and the latency of each pixel's spike."""
    slot_ns, latency_ns = network.settings.timing.slot_ns, latencies_ns(network)
    grid = figure.subplots(2, 4, subplot_kw={"xticks": [], "yticks": [], "frame_on": False})
    for image, (above, below) in zip(glyphs()[0], grid.T, strict=True):
        slot, phase_ns = np.divmod(network.spikes(image)[0].time_ns, slot_ns)
        by_slot = np.full(image.size + 1, np.nan)
        by_slot[slot.astype(int)] = phase_ns
        above.imshow(image, cmap="gray_r")
        shown = below.imshow(
            by_slot[1:].reshape(image.shape), vmin=latency_ns.min(), vmax=latency_ns.max()
        )
    figure.colorbar(shown, ax=grid[1], location="bottom", label="latency (ns)", aspect=40)


def slots(figure: Figure, network: Pscnn) -> None:
    """The ganglion laser's spikes, their delayed copies, and the first layer's winners."""
    image, plan, slot_ns = glyphs()[0][2], network.plans[0], network.settings.timing.slot_ns
    circuit: Any = network.circuit("equations")
    ganglion, winners, *_ = network.spikes(image)
    carried = circuit.stages[0].lines.carry(ganglion, 0, 0)
    windows = plan.slots[len(plan.slots) // 2]
    first, last = windows[0] - 2, windows[-1] + 2
    drive, _ = circuit.contrast.ganglion_drive(network.ink(image), 0)
    trace = circuit.contrast.ganglion.trace(drive, last * slot_ns)
    seen = trace.time_ns >= first * slot_ns
    top, middle, bottom = figure.subplots(3, sharex=True, height_ratios=(1, 1.6, 1.2))
    top.plot(trace.time_ns[seen], trace.power_mw[seen, 0], color=pages.RED, linewidth=1)
    top.set(ylabel="ganglion (mW)", xlim=(first * slot_ns, last * slot_ns))
    inside = carried.pick((carried.time_ns > first * slot_ns) & (carried.time_ns < last * slot_ns))
    middle.plot(inside.time_ns, inside.channel, "|", markersize=8, markeredgewidth=1.5)
    delays = [f"{delay * slot_ns:g}" for delay in plan.delays.ravel()]
    middle.set(ylabel="delay line (ns)", yticks=range(len(delays)), yticklabels=delays)
    bottom.plot(winners.time_ns, winners.channel, "o", color=pages.GREEN)
    bottom.set(ylabel="laser that fires", xlabel="time (ns)", ylim=(-3, plan.n_lasers + 2))
    for axes in (top, middle, bottom):
        axes.grid(False)
        for slot in windows:
            axes.axvspan(slot * slot_ns, (slot + 0.97) * slot_ns, color=pages.PALE, alpha=0.6, lw=0)


def patterns(figure: Figure, network: Pscnn) -> None:
    """The weights of the first layer's lasers that fire most for the digits."""
    fired = np.concatenate([network.spikes(image)[1].channel for image in glyphs()[0]])
    lasers, wins = np.unique(fired, return_counts=True)
    grid = figure.subplots(1, N_SHOWN_PATTERNS)
    for axes in grid:
        axes.set_axis_off()
    for axes, laser in zip(grid, np.sort(lasers[np.argsort(-wins)][: len(grid)]), strict=False):
        weights = network.weights[0][:, laser].reshape(network.plans[0].delays.shape)
        reach = np.abs(weights).max()
        axes.imshow(weights, cmap="RdBu_r", vmin=-1.4 * reach, vmax=1.4 * reach)
        axes.set_title(str(laser), fontsize=8)


def pixel_noise(figure: Figure, found: Separation) -> None:
    """Error against pixel noise, for STDP and its controls."""
    axes = figure.subplots()
    for kind, errors in found.event_error_by_sigma.items():
        _errors(axes, errors, "standard deviation of pixel noise", "-", label=kind)
    exact = found.error_by_sigma
    axes.plot(list(exact), list(exact.values()), "o", color=pages.INK, label="STDP, equations")
    axes.axvline(PAPER_SIGMA, color=pages.GREY, linestyle="--")
    figure.legend(loc="outside upper center", ncols=2)


def current_noise(figure: Figure, found: Separation) -> None:
    """Error against the signal-to-noise ratio of the lasers' currents."""
    axes = figure.subplots()
    _errors(axes, found.error_by_snr_db, "bias over current noise (dB)")
    axes.axvline(3, color=pages.GREY, linestyle="--")
    axes.invert_xaxis()


def timing_errors(figure: Figure, found: Separation) -> None:
    """Error against the slot's length, and against the skew of one delay line."""
    left, right = figure.subplots(1, 2)
    _errors(left, found.error_by_slot_ns, "slot (ns)")
    left.invert_xaxis()
    _errors(right, found.error_by_skew_ps, "skew of one delay line (ps)")


def frame_rates(figure: Figure, network: Pscnn) -> None:
    """Lasers against frame rate."""
    at_once = np.array([n for n in range(1, N_PIXELS + 1) if N_PIXELS % n == 0])
    rates = 1000 * at_once / (N_PIXELS * network.settings.timing.slot_ns)
    axes = figure.subplots()
    axes.loglog(rates, [count_lasers(network.plans, N_PIXELS, n) for n in at_once], "o-")
    axes.set(xlabel="million frames per second", ylabel="lasers", xlim=0.7 * min(rates[0], 1))


def tolerances(figure: Figure, survivals: Mapping[str, Survival]) -> None:
    """Accuracy lost against weight error, bias drift and jitter."""
    labels = ("weight error (relative)", "bias drift (mA)", "jitter (ps)")
    grid = figure.subplots(1, len(labels), sharey=True)
    for name, survival in survivals.items():
        for axes, label, found in zip(grid, labels, survival.flawed.values(), strict=True):
            lost = [100 * (survival.digital_on_those - share) for share in found.values()]
            axes.plot(list(found), lost, "o-", label=name)
            axes.axhline(100 * ALLOWED_LOSS, color=pages.GREY, linestyle="--", linewidth=0.8)
            axes.set(xlabel=label, ylim=(-5, 20))
    grid[0].set_ylabel("points below digital")
    grid[0].legend()


def _errors(
    axes: Axes, errors: Mapping[float, float], name: str, style: str = "o-", **more: Any
) -> None:
    axes.plot(list(errors), list(errors.values()), style, **more)
    axes.set(xlabel=name, ylabel="error", ylim=(-0.04, 1.04))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
