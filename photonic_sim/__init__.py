"""Spiking networks of two-section VCSELs, on the lasers' rate equations."""

from photonic_sim.bench.bank import Bank
from photonic_sim.bench.characterisation import characterise
from photonic_sim.bench.hardware import Flaws, Hardware, Laser, Link
from photonic_sim.bench.links import DelayLines
from photonic_sim.bench.signals import Drive, Pulses
from photonic_sim.pscnn import Pscnn
from photonic_sim.pscnn.digits import glyphs, noisy_glyphs
from photonic_sim.settings import PRESETS, Settings, read_changes
from photonic_sim.target import PhotonicTarget, calibrate

__all__ = [
    "PRESETS",
    "Bank",
    "DelayLines",
    "Drive",
    "Flaws",
    "Hardware",
    "Laser",
    "Link",
    "PhotonicTarget",
    "Pscnn",
    "Pulses",
    "Settings",
    "calibrate",
    "characterise",
    "glyphs",
    "noisy_glyphs",
    "read_changes",
]
