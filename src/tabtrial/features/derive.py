"""Derived columns: arithmetic on other columns, interpreted here and never run as Python."""

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tabtrial.config.data import WRITTEN
from tabtrial.config.settings import BadSetting
from tabtrial.core.store import Array
from tabtrial.data.names import find, require

_OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in ("log", "log1p", "exp", "sqrt", "abs", "sin", "cos")},
    "min": np.minimum,
    "max": np.maximum,
}


def evaluate(name: str, expression: str, column: Callable[[str], Array]) -> Array:
    """The value of `expression`, NaN where it is undefined. Odd names stand in `backticks`."""
    quoted = re.findall(r"`([^`]*)`", expression)
    aliases = {f"_quoted_{i}": text for i, text in enumerate(quoted)}
    spare = iter(aliases)

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.Name(word):
                return column(aliases.get(word, word))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.Call(ast.Name(word), arguments, []) if word in _FUNCTIONS:
                if len(arguments) == _FUNCTIONS[word].nin:
                    return _FUNCTIONS[word](*map(value, arguments))
        raise SyntaxError

    try:
        tree = ast.parse(re.sub(r"`[^`]*`", lambda _: next(spare), expression).strip(), mode="eval")
        with np.errstate(all="ignore"):
            result = value(tree.body)
    except SyntaxError, RecursionError, OverflowError:
        raise BadSetting(
            f"data.derive.{name}",
            f'cannot read "{expression[:80]}". Use columns (odd names in `backticks`), numbers, '
            f"+ - * / ** % and {', '.join(_FUNCTIONS)}.",
        ) from None
    return np.where(np.isfinite(result), result, np.nan)


def sources_of(
    derive: Mapping[str, str], kinds: Mapping[str, str], target: str
) -> dict[str, list[str]]:
    """Check each expression, and give the table's columns that it rests on."""
    sources: dict[str, list[str]] = {}

    def visit(word: str) -> Array:
        used = require(word, [*kinds, *(done for done in sources if done != name)], key)
        if used == target:
            raise BadSetting(key, f'"{used}" is the target, which would leak. Use other columns.')
        if kinds.get(used) in WRITTEN:
            message = f'"{used}" is a {kinds[used]}. Use numbers, booleans or dates.'
            raise BadSetting(key, message)
        sources[name] = list(dict.fromkeys([*sources[name], *sources.get(used, [used])]))
        return np.ones(1)

    for name, expression in derive.items():
        key, sources[name] = f"data.derive.{name}", []
        if find(name, kinds):
            raise BadSetting(key, "the table already has a column of this name. Choose another.")
        evaluate(name, expression, visit)
    return sources


def with_derived(frame: pd.DataFrame, derive: Mapping[str, str]) -> pd.DataFrame:
    frame = frame.copy(deep=False) if derive else frame
    for name, expression in derive.items():
        frame[name] = evaluate(
            name,
            expression,
            lambda word: numbers(frame[require(word, frame.columns, "data.derive")]),
        )
    return frame


def numbers(column: pd.Series[Any]) -> Array:
    """As float64. A date counts in days since 1970."""
    values = column.to_numpy()
    if values.dtype.kind == "M":
        return np.asarray((values - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
    return values
