"""Generated tables whose right split is known by construction."""

import numpy as np
import pandas as pd

from tabtrial.auto.structure.choice import find_structure

START = pd.Timestamp("2021-01-04")


def typed(frame):
    """As the reader types a table."""
    texts = frame.select_dtypes(["str", "object"])
    numbers = frame.select_dtypes(["number", "bool"])
    return frame.astype(dict.fromkeys(texts, "category") | dict.fromkeys(numbers, float))


def chosen(frame, **options):
    """Only what was picked, so that a random split is {}."""
    found = vars(find_structure(typed(frame), "y", **options))
    assert "could not be examined" not in found["evidence"]
    return {key: value for key, value in found.items() if value and key != "evidence"}


def plain(rng, rows=1000):
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=frame.a + 0.5 * frame.b + rng.normal(0, 0.5, rows))


def effect(rng, unit, size=1.5):
    return rng.normal(0, size, unit.max() + 1)[unit]


def entities(rng, unit, size=1.5):
    """Each entity has a height and an effect of its own."""
    frame = plain(rng, len(unit))
    return frame.assign(h=effect(rng, unit), y=frame.y + effect(rng, unit, size))


def repeats(rng, unit, columns=5, spread=0.03):
    """Each row measures its entity again. The class is a coin toss for each entity."""
    values = rng.normal(size=(unit.max() + 1, columns))[unit]
    frame = pd.DataFrame(values + rng.normal(0, spread, values.shape)).add_prefix("m")
    return frame.assign(y=rng.choice(["no", "yes"], unit.max() + 1)[unit])


def even(groups, rows):
    return np.repeat(np.arange(groups), rows)


def uneven(rng, groups, rows):
    weights = 1 / np.arange(3, groups + 3)
    return rng.choice(groups, rows, p=weights / weights.sum())


def words(unit):
    return ["".join("abcdefghij"[int(digit)] for digit in f"{number:03}") for number in unit]


def days(numbers):
    return START + pd.to_timedelta(numbers, "D")


def drifting(rng, moment, size=4.0):
    frame = plain(rng, len(moment))
    return frame.assign(y=frame.y + size * (moment - moment.min()) / np.ptp(moment))


def panel(rng, stores=20, weeks=50):
    store, week = even(stores, weeks), np.tile(np.arange(weeks), stores)
    return entities(rng, store).assign(k=store + 1, when=days(7 * week))


SPELLINGS = {
    "serial": lambda unit: unit + 1,
    "sparse": lambda unit: 100_000 + unit * 7919 % 899_999,
    "code": lambda unit: [f"K-{number:04}" for number in unit],
    "words": words,
    "19 digits": lambda unit: [str(1_500_000_000_000_000_000 + int(number)) for number in unit],
    "19 digits as a number": lambda unit: 1e18 + unit * 7.919e15,
}
