"""Fills the API page's table from the settings' declarations, when the site is built."""

import re

from lava_fixed.settings import ClassifierSettings, LayerSettings


def on_page_markdown(markdown: str, **_: object) -> str:
    rows = ["| Name | Default | Values | Meaning |", "| --- | --- | --- | --- |"]
    for name, default, values, meaning in ClassifierSettings.declared():
        remark = "" if hasattr(LayerSettings, name) else "Classifier only. "
        rows.append(f"| `{name}` | `{default!r}` | {values} | {remark}{meaning} |")
    return re.sub(r"<!-- docs/hooks.py.*-->", lambda _: "\n".join(rows), markdown)
