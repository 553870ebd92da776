"""Labels and names. Labels stay as written, and compare directly with a model's classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from lava_fixed.errors import LavaFixedError
from lava_fixed_deploy.data.samples import Request

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*")
_MAX_FRACTIONAL_CLASSES = 10
_MOST_NAMED_CLASSES = 25
_SAVETXT_NUMBER = re.compile(r"-?\d\.(\d{7}|\d{18})e[-+]\d+")
_MISSING = {"na", "n/a", "#n/a", "nan", "<na>", "null", "?"}


def spelling_key(label: object) -> str:
    """What two spellings of one label share. Short codes, such as a and A, keep their case."""
    text = unicodedata.normalize("NFKC", str(label)).strip()
    text = re.sub(r"\.0*$", "", str(float(text)) if _SAVETXT_NUMBER.fullmatch(text) else text)
    return text.casefold() if len(text) > 2 else text


def without_exponents(y: np.ndarray) -> np.ndarray:
    """The UCR archive's text files write the class 1 as 1.0000000e+00."""
    if y.dtype != object:
        return y
    return np.array([spelling_key(t) if _SAVETXT_NUMBER.fullmatch(t) else t for t in y], object)


def name_key(name: str) -> str:
    """What two spellings of one column name share."""
    return " ".join(re.split(r"[\s_.]+", unicodedata.normalize("NFKC", name).casefold())).strip()


def match_names(names: Sequence[str], wanted: Sequence[str], source: str) -> list[int]:
    """The place of each of ``wanted`` in ``names``: as spelt or, failing that, by `name_key`."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    spoken_for = set(wanted)
    for place, name in enumerate(names):
        exact.setdefault(name, []).append(place)
        if name not in spoken_for:
            loose.setdefault(name_key(name), []).append(place)
    found = {name: exact.get(name) or loose.get(name_key(name), []) for name in wanted}
    if missing := [name for name in wanted if not found[name]]:
        raise LavaFixedError(
            f"{source} lacks {len(missing):,} of the model's columns: {listed(missing)}. "
            f"It has {listed([name for name in names if name])}."
        )
    uses = Counter(places[0] for places in found.values())
    if twice := [name for name, places in found.items() if len(places) * uses[places[0]] > 1]:
        raise LavaFixedError(f'{source} has more than one column like "{twice[0]}". Rename one.')
    return [found[name][0] for name in wanted]


def two_spellings(texts: Iterable[str]) -> tuple[str, str] | None:
    """Two of ``texts`` that seem to mean the same."""
    spellings: dict[str, str] = {}
    for text in texts:
        if (other := spellings.setdefault(spelling_key(text), text)) != text:
            return other, text
    return None


def training_labels(y: np.ndarray, where: str, *, guessed: bool) -> np.ndarray:
    """Check that ``y`` names classes. Text becomes integers only where that changes no spelling.

    ``guessed`` says that the labels are a table's last column, which the user did not name.
    """
    classes, index = distinct(y)
    texts = [str(label) for label in classes]
    if len(classes) < 2:
        raise LavaFixedError(f'{where}: there is only one class, "{texts[0]}". Training needs two.')
    fractional = any(map(_FRACTION.fullmatch, texts)) and len(classes) > _MAX_FRACTIONAL_CLASSES
    if guessed and (fractional or len(classes) > max(len(y) / 2, _MAX_FRACTIONAL_CLASSES)):
        raise LavaFixedError(
            f"{where}: {len(classes):,} different values in {len(y):,} rows do not look like "
            "classes. Name the label column with --label."
        )
    words = [text for text in texts if not _PLAIN_INTEGER.fullmatch(spelling_key(text))]
    if len(words) == 1 and len(texts) > 2 and words[0].casefold() in _MISSING:
        raise LavaFixedError(
            f'{where}: "{words[0]}" among numbers is a missing label. Fill it in or remove the row.'
        )
    # In an alphabet, a question mark is a class like any other.
    if "?" in texts and max(map(len, texts)) > 1 and len(texts) <= _MOST_NAMED_CLASSES:
        raise LavaFixedError(f'{where}: "?" is a missing label. Fill it in or remove the row.')
    if twins := two_spellings(texts):
        raise LavaFixedError(
            f'{where}: "{twins[0]}" and "{twins[1]}" look like one class. Spell them alike, or '
            "apart."
        )
    if y.dtype.kind not in "OU":
        return y
    if all(map(_PLAIN_INTEGER.fullmatch, texts)):
        return np.array([int(text) for text in texts])[index]
    return np.array(texts)[index]


def model_labels(y: np.ndarray, request: Request, where: str) -> np.ndarray | None:
    """``y`` as the model's classes, or None if they are another task's and none are needed."""
    assert request.model is not None
    classes = request.model.classes
    known = {spelling_key(label): label for label in classes.tolist()}
    known |= {str(label): label for label in classes.tolist()}
    found, index = distinct(y)
    texts = [str(label) for label in found]
    matches = [known.get(text, known.get(spelling_key(text))) for text in texts]
    numeric = classes.dtype.kind not in "OU"
    strangers = [text for text, match in zip(texts, matches, strict=True) if match is None]
    # A class that training never saw is a fair test case, so long as it is of the same kind.
    misfits = [text for text in strangers if numeric and not _PLAIN_INTEGER.fullmatch(text)]
    if "" not in strangers and not misfits and len(strangers) < len(texts):
        labels = [
            (int(text) if numeric else text) if match is None else match
            for text, match in zip(texts, matches, strict=True)
        ]
        return np.array(labels)[index]
    if request.need_labels:
        raise LavaFixedError(
            f'{where}: the label "{(misfits or strangers)[0]}" is not among the model\'s classes, '
            f"{listed(classes.tolist())}."
        )
    return None


def distinct(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `numpy.unique` with its inverse, which is slow to sort a million Python strings."""
    values = np.array(sorted(set(y)), object) if y.dtype == object else np.unique(y)
    return values, np.searchsorted(values, y)


def listed(names: list, most: int = 6) -> str:
    """The first few of ``names``, quoted, for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f'"{str(name)[:40]}"' for name in names[:most]) + rest
