"""The formats that their libraries read whole: JSON, ARFF, Stata and SPSS."""

import importlib
import io
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabtrial.config.data import Reading
from tabtrial.core import limits
from tabtrial.core.errors import Problem
from tabtrial.data.block import Block, block_of_frame
from tabtrial.data.cells import MIXED, cell_text
from tabtrial.data.names import choose

_ARFF_ATTRIBUTE = r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
_JAVA_DATES = {
    "y": "%Y",
    "yy": "%y",
    "M": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "d": "%d",
    "D": "%j",
    "E": "%a",
    "EEEE": "%A",
    "H": "%H",
    "h": "%I",
    "a": "%p",
    "m": "%M",
    "s": "%S",
    "S": "%f",
    "Z": "%z",
    "X": "%z",
    "z": "%Z",
}

_NO_ANSWER = re.compile(
    r"refus|declin|don.?t know|unknown|missing|no answer|not (applic|avail|ascert|asked|stated)"
    r"|inapplic|^(n/?a|dk|iap)$",
    re.IGNORECASE,
)
_FEWEST_UNLABELLED = 3


def read_json(stream: IO[bytes], file: str, reading: Reading) -> Block:
    """One document, or JSON Lines."""
    text = stream.read().decode(reading.encoding).removeprefix("\ufeff")
    decoder, space = json.JSONDecoder(), re.compile(r"\s*")
    documents, end = [], 0
    with _reading(file, "JSON"):
        while (end := space.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            document, end = decoder.raw_decode(text, end)
            documents.append(document)
        return _block(_table_in(documents if documents[1:] else documents[0], file, reading), file)


def read_arff(stream: IO[bytes], file: str, reading: Reading) -> Block:
    arff = _library("arff", "ARFF", file)
    text = stream.read().decode(reading.encoding).removeprefix("\ufeff")
    # The library knows no dates, and would cut the fraction off a number declared whole.
    types = [found.groups()[1] for found in re.finditer(rf"{_ARFF_ATTRIBUTE}(.*)", text)]
    text = re.sub(rf"{_ARFF_ATTRIBUTE}date\b.*", r"\1string", text)
    text = re.sub(rf"{_ARFF_ATTRIBUTE}integer\b.*", r"\1real", text)
    with _reading(file, "ARFF"):
        loaded = arff.loads(text)
    frame = pd.DataFrame(loaded["data"], columns=[name for name, _ in loaded["attributes"]])
    for name, type_ in zip(list(frame), types, strict=True):
        if declared := re.match(r"""(?i)date\s+(["'](.+)["']|[^\s%]+)""", type_):
            frame[name] = _arff_dates(frame[name], declared[2] or declared[1], file)
    nominal = [name for name, type_ in loaded["attributes"] if isinstance(type_, list)]
    return _block(frame.astype(dict.fromkeys(nominal, "category")), file)


def _arff_dates(cells: pd.Series[Any], pattern: str, file: str) -> pd.Series[Any]:
    """`pattern` is Java's, such as `dd/MM/yyyy`. Text in quotes stands for itself."""

    def directive(part: re.Match[str]) -> str:
        letter, count = part[0][0], len(part[0])
        return part[1] or _JAVA_DATES.get(letter * min(count, 4)) or _JAVA_DATES[letter]

    with _reading(file, f'ARFF in the dates of "{cells.name}"'):
        style = re.sub(r"\\?'([^'\\]+)\\?'|([A-Za-z])\2*", directive, pattern)
        return pd.to_datetime(cells, format=style, utc="%z" in style.lower())


def read_stata(stream: IO[bytes], file: str, _: Reading) -> Block:
    with _reading(file, "Stata"):
        content = stream.read()
        stored = pd.read_stata(io.BytesIO(content), convert_categoricals=False)
        return _labelled(stored, pd.read_stata(io.BytesIO(content)), file)


def read_spss(stream: IO[bytes], file: str, _: Reading) -> Block:
    pyreadstat = _library("pyreadstat", "SPSS", file)
    with _reading(file, "SPSS"):
        stored, about = pyreadstat.read_sav(stream)
        return _labelled(stored, pyreadstat.set_value_labels(stored, about), file)


def _labelled(stored: pd.DataFrame, labelled: pd.DataFrame, file: str) -> Block:
    """Value labels replace their numbers, unless only a few of those have one."""
    block = _block(labelled, file)
    cells, remarks = block.cells, []
    for i, name in enumerate(block.names):
        if found := _labelled_numbers(stored.iloc[:, i], labelled.iloc[:, i]):
            cells = cells.set_column(i, name, found[0])
            if gaps := ", ".join(f'{code:g} ("{label}")' for code, label in found[1].items()):
                remarks.append(f"In {name}, these codes are gaps among numbers: {gaps}.")
    return replace(block, cells=cells, remarks=tuple(remarks))


def _library(module: str, format_: str, file: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Problem(
            f'{file}: reading {format_} needs an extra. Run `pip install "tabtrial[formats]"`.'
        ) from None


@contextmanager
def _reading(file: str, format_: str) -> Iterator[None]:
    """These libraries meet a damaged file with errors of every type."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Problem, MemoryError:
        raise
    except Exception as error:
        said = " ".join(str(error).split())[:120] or type(error).__name__
        raise Problem(f"{file}: this is not valid {format_} ({said}). Export it again.") from None


def _block(table: Any, file: str) -> Block:
    block = block_of_frame(table, file)
    limits.require_columns(len(block.names), file)
    return replace(block, lines=np.arange(len(block.cells)) + 1, progress=1)


def _table_in(document: Any, file: str, reading: Reading) -> Any:
    if _are_records(document):
        records = list(map(_flat, document))
        limits.require_columns(len(set[str]().union(*records)), file)
        return records
    if isinstance(document, list) and _are_records(document[-1]):  # After a page's description.
        return _table_in(document[-1], file, reading)
    if not isinstance(document, dict):
        raise Problem(f"{file}: this JSON holds no records. Write each row as an object.")
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return pd.DataFrame(document["data"], columns=document["columns"], dtype=object)
    if lists := [key for key, value in document.items() if value and _are_records(value)]:
        key = choose(lists, [], reading.member if reading.member in lists else None, "member", file)
        return _table_in(document[key], file, reading)
    if all(isinstance(value, dict) for value in document.values()):
        are_rows = all(map(str.isdigit, document))
        return _table_in(list(document.values()), file, reading) if are_rows else document
    are_columns = all(isinstance(value, list) for value in document.values())
    return document if are_columns else [_flat(document)]


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """`{"a": {"b": 1}}` gives the column `a.b`."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{name}": inner for name, inner in _flat(value).items()}
        else:
            flat[key] = value
    return flat


def _labelled_numbers(
    stored: pd.Series[Any], labelled: pd.Series[Any]
) -> tuple[pa.Array, dict[float, str]] | None:
    """The column, and the codes that are gaps in it. None if it is a factor, or has no labels.

    Each cell keeps its label as text, for a model that reads the column as a category.
    """
    if stored.dtype.kind not in "fiu" or labelled.dtype.kind in "fiu":
        return None
    pairs = pd.DataFrame({"code": stored.astype(float), "label": labelled.astype(object)})
    names = dict(pairs.dropna().drop_duplicates("code").to_numpy())
    labels = {code: label for code, label in names.items() if isinstance(label, str)}
    plain = np.sort([code for code in names if code not in labels])
    if len(plain) < _FEWEST_UNLABELLED:
        return None
    gaps = {code: label for code, label in labels.items() if _is_a_gap(code, label, plain)}
    if len(labels) - len(gaps) > len(plain):
        return None
    text = pairs.code.map({code: cell_text(label) for code, label in names.items()})
    numbers = pairs.code.mask(pairs.code.isin(gaps), np.inf)  # Infinity is read as a gap.
    parts = [pa.array(text, pa.string(), from_pandas=True), pa.array(numbers, from_pandas=True)]
    return pa.StructArray.from_arrays(parts, fields=list(MIXED)), gaps


def _is_a_gap(code: float, label: str, plain: np.ndarray) -> bool:
    """Not the end of a scale ("not at all"), a zero ("none") or a top code ("90 or older")."""
    if _NO_ANSWER.search(label):
        return True
    if code == 0 or re.search(r"\d", label):
        return False
    beyond = max(plain[0] - code, code - plain[-1])
    return bool(code < 0 <= plain[0] or beyond > 2 * np.diff(plain).max())
