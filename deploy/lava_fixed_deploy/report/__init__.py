"""The quantization report: what each rounding cost, what the model costs, and what to change."""

from lava_fixed_deploy.report.assembly import make_report
from lava_fixed_deploy.report.forms import Report

__all__ = ["Report", "make_report"]
