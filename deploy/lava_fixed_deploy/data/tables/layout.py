"""Which of a table's columns are features, which is the label, and which are neither."""

import re
from collections import Counter
from dataclasses import dataclass, field
from string import digits

from lava_fixed.errors import LavaFixedError
from lava_fixed_deploy.data.labels import name_key, spelling_key
from lava_fixed_deploy.data.tables.header import Head
from lava_fixed_deploy.data.tables.leaks import REMARK_NAME, why_no_feature
from lava_fixed_deploy.data.tables.matching import model_columns
from lava_fixed_deploy.data.tables.values import is_number

_LABEL_NAME = re.compile(r"label|target|class")


@dataclass(frozen=True)
class Layout:
    features: list[int]
    label: int | None
    group: int | None = None
    kept: list[int] = field(default_factory=list)
    left_out: dict[int, str] = field(default_factory=dict)
    """Why training passes over a column that the user did not ask it to."""

    def width(self, head: Head) -> int:
        """The cells that a row must have. People leave off a remark, and its delimiter with it."""
        needed = [c for c in head.columns if not REMARK_NAME.fullmatch(name_key(head.names[c]))]
        return max(needed + self.features) + 1


def find_layout(head: Head) -> Layout:
    request = head.request
    label = None if request.label is None else head.find(request.label, "--label")
    if request.row_a_series:
        layout = _series_layout(head, label)
    elif request.model is None:
        layout = _training_layout(head, label)
    else:
        layout = Layout(*model_columns(head, request.model, label))
    if request.need_labels and layout.label is None:
        raise LavaFixedError(f"{request.name} has no label column. Name one with --label.")
    return layout


def _named_by_options(head: Head) -> tuple[int | None, list[int], set[int | None]]:
    """The group's column, those to keep, and those that are no features."""
    request = head.request
    group = None if request.group is None else head.find(request.group, "--group")
    kept = [head.find(name, "--keep") for name in request.keep]
    aside = {group, *(head.find(name, "--ignore") for name in request.ignore)}
    return group, kept, aside


def _training_layout(head: Head, label: int | None) -> Layout:
    request = head.request
    group, kept, aside = _named_by_options(head)
    others = [column for column in head.columns if column not in aside]
    if label is None:
        if len(others) < 2:
            raise LavaFixedError(
                f"{request.name} needs a column of features and a column of labels, parted by "
                "commas, semicolons, tabs or spaces."
            )
        label = others[-1]
    if torn := [column for column in kept + [label] * (label == group) if column in aside]:
        raise LavaFixedError(f'Two options disagree about "{head.names[torn[0]]}".')

    others = [column for column in others if column != label]
    left_out = {c: why for c in others if c not in kept and (why := why_no_feature(head, c))}
    features = [column for column in others if column not in left_out]
    if not features:
        reasons = [f'"{head.names[column]}" {why}' for column, why in left_out.items()]
        advice = f": {reasons[0]}. --keep takes it back" if reasons else ""
        raise LavaFixedError(f"{request.name} has no feature besides its label{advice}.")
    uses = Counter(head.names[column] for column in (*features, label))
    if twice := [name for name, count in uses.items() if count > 1]:
        raise LavaFixedError(f'{request.name} has more than one column "{twice[0]}". Rename one.')
    if request.label is None:
        _check_last_is_label(head, label, features)
    return Layout(features, label, group, kept, left_out)


def _check_last_is_label(head: Head, last: int, features: list[int]) -> None:
    """Refuse a table such as ``label,pixel1,pixel2``, whose last column is another feature."""
    name, stem = head.names[last], head.names[last].rstrip(digits)
    if _LABEL_NAME.fullmatch(name_key(name)):
        return
    in_series = stem != name and stem == head.names[features[-1]].rstrip(digits)
    n_values = len(set(head.cells[last]))
    for column in (c for c in features if _LABEL_NAME.fullmatch(name_key(head.names[c]))):
        levels = set(head.cells[column])
        if len({(row[column], row[last]) for row in head.body}) == len(levels) == n_values:
            continue  # Either will do, since the other restates it.
        if in_series or 1 < len(levels) < n_values or not all(map(is_number, levels)):
            raise LavaFixedError(
                f'{head.request.name}: the label could be "{head.names[column]}" or the last '
                f'column, "{name}". Name it with --label.'
            )


def _series_layout(head: Head, label: int | None) -> Layout:
    """A row's steps are its columns, in the table's order."""
    request = head.request
    group, kept, aside = _named_by_options(head)
    columns = [column for column in head.columns if column not in aside]
    if label is None and head.has_header:
        trained = request.model and name_key(request.model.label_name or "")
        keys = {column: name_key(head.names[column]) for column in columns}
        named = (c for c, key in keys.items() if key == trained or _LABEL_NAME.fullmatch(key))
        label = next(named, None)
    # Only the ends can be anything but steps, however a step's values look.
    left_out = {}
    for ends in columns, columns[::-1]:
        for column in (column for column in ends if column not in (label, *kept)):
            if not (why := why_no_feature(head, column)):
                break
            left_out[column] = why
    columns = [column for column in columns if column not in left_out]
    if label is None and len(columns) > 1:
        label = _series_label(head, columns)
    if not (steps := [column for column in columns if column != label]):
        raise LavaFixedError(f"{request.name} has no steps besides its label.")
    return Layout(steps, label, group, kept, left_out)


def _series_label(head: Head, columns: list[int]) -> int | None:
    """The UCR archive puts the label first, and most other tables put it last."""
    model, found = head.request.model, {}
    classes = set(map(spelling_key, model.classes.tolist())) if model else set()
    for column in columns[0], columns[-1]:
        keys = set(map(spelling_key, head.cells[column]))
        whole = all(key.lstrip("-").isdecimal() or not is_number(key) for key in keys)
        if whole and 2 * len(head.cells[column]) > len(head.body) and (not model or classes & keys):
            found[column] = keys
    if model and not model.pads and len(columns) == model.network.layer.n_steps:
        # It has no room for a label, unless it is a step short.
        return next((c for c, keys in found.items() if len(keys) > 1 and keys <= classes), None)
    # Steps that are whole numbers can look like classes too.
    for likelier in (
        [column for column, keys in found.items() if not all(map(is_number, keys))],
        [column for column in found if model and head.names[column] == model.label_name],
        [column for column, keys in found.items() if keys <= classes],
        [column for column, keys in found.items() if len(keys) > 1],
        list(found),
    ):
        if len(likelier) == 1:
            return likelier[0]
    if found:
        first, last = (head.names[column] for column in found)
        raise LavaFixedError(
            f'{head.request.name}: the label could be "{first}" or "{last}". Name it with --label, '
            f"as in --label {columns[0] + 1}."
        )
    return None
