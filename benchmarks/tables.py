"""The public tables that accuracy is measured on, their test rows, and the error on those.

This imports no tabtrial, so that peers can use it in environments of their own.
"""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import KFold

SMALL = 3_000  # A table of fewer rows is scored over three splits.


@dataclass(frozen=True)
class Split:
    number: int
    train: pd.DataFrame
    test: pd.DataFrame


@dataclass(frozen=True)
class Table:
    file: str
    target: str
    task: str
    drop: tuple[str, ...] = ()
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return Path(self.file).stem

    @property
    def has_classes(self) -> bool:
        return self.task != "regression"

    def read(self) -> pd.DataFrame:
        if not (folder := os.environ.get("TABTRIAL_DATA")):
            sys.exit("Set TABTRIAL_DATA to the folder that docs/accuracy.md describes.")
        if self.file.endswith(".parquet"):
            return pd.read_parquet(Path(folder, "corpus/tables", self.file))
        path = Path(folder, "tables", self.file)
        frame = pd.read_csv(path, na_values=["?", " "], **self.reading)
        frame = frame.rename(columns=str).drop(columns=list(self.drop)).dropna(subset=self.target)
        return frame.astype({self.target: str} if self.has_classes else {})

    def splits(self) -> Iterator[Split]:
        """Each tests on a random fifth of the rows, and no row is tested twice."""
        frame = self.read()
        parts = list(KFold(5, shuffle=True, random_state=0).split(frame))
        for number, (train, test) in enumerate(parts[: 3 if len(frame) < SMALL else 1]):
            yield Split(number, frame.iloc[train], frame.iloc[test])

    def error(self, test: pd.DataFrame, predicted: Any) -> float:
        """RMSE, or the log loss of a frame that has a column of probabilities for each class."""
        if not self.has_classes:
            return root_mean_squared_error(test[self.target], np.ravel(predicted))
        labels = sorted(predicted.columns)
        shares = predicted[labels].to_numpy("float64")
        return log_loss(test[self.target], shares / shares.sum(1, keepdims=True), labels=labels)


_NUMBER, _CLASS = "regression", "classification"

# Defaults are chosen on these.
PRACTICE = [
    Table("auto_imports.csv", "25", _NUMBER, reading={"header": None}),
    Table("wages.csv", "WAGE", _NUMBER),
    Table("bike-sharing-daily.csv", "cnt", _NUMBER, ("instant", "casual", "registered")),
    Table("blood.csv", "Class", _CLASS),
    Table("vehicle.csv", "Class", _CLASS),
    Table("ames.csv", "SalePrice", _NUMBER, ("Id",)),
    Table("splice.csv", "Class", _CLASS, ("Instance_name",)),
    Table("bank-additional.csv", "y", _CLASS, reading={"sep": ";"}),
    Table("winequality-white.csv", "quality", _NUMBER),
    Table("gems.csv", "Price", _NUMBER),
    Table("telco-churn.csv", "Churn", _CLASS, ("customerID",)),
    Table("power-plant.txt", "4", _NUMBER, reading={"sep": "\t", "header": None}),
    Table("elevators.csv", "Goal", _NUMBER),
    Table("letterdata.csv", "letter", _CLASS),
    Table("housing.csv", "median_house_value", _NUMBER),
    Table("card-default.csv", "default", _CLASS),
]

# Nothing is chosen on these: they give the published figures.
KEPT = [
    Table("energy.csv", "Heating Load", _NUMBER, ("Cooling Load",)),
    Table("orange-juice.csv", "Purchase", _CLASS, ("Id",)),
    Table("contraception.csv", "Contraceptive_method_used", _CLASS),
    Table("car-rating.csv", "class", _CLASS),
    Table("sick.csv", "Class", _CLASS),
    Table("spambase.csv", "class", _CLASS),
    Table("satellite.csv", "Class", _CLASS),
    Table(
        "melbourne.csv",
        "Price",
        _NUMBER,
        reading={"index_col": 0, "parse_dates": ["Date"], "dayfirst": True},
    ),
    Table("kin8nm.csv", "y", _NUMBER),
    Table("cpu-activity.csv", "usr", _NUMBER),
    Table("electrical-grid.csv", "stabf", _CLASS),
    Table("telescope.csv", "Class", _CLASS),
]

# More numeric targets, for the coverage of intervals. Nothing is chosen on these either.
NUMERIC = [
    Table("college-graduation.parquet", "Grad.Rate", _NUMBER),
    Table("sacramento-homes.parquet", "price", _NUMBER),
    Table("coffee-ratings.parquet", "total_cup_points", _NUMBER),
    Table("county-turnout.parquet", "ln(VOTES/POP)", _NUMBER),
    Table("pc-prices.parquet", "price", _NUMBER),
    Table("loan-interest.parquet", "interest_rate", _NUMBER),
]

TEXTS = [
    Table("app-reviews.csv", "Positive", _CLASS),
    Table("clothing-reviews.csv", "Rating", _NUMBER, ("Recommended IND",)),
]

# The kept tables on which the long runs are compared, named before any was scored.
LONG = ("spambase", "satellite", "melbourne", "cpu-activity")
