"""The public tables that accuracy is measured on, their test rows, and the error on those."""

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
            frame = pd.read_parquet(Path(folder, "corpus/tables", self.file))
        else:
            frame = pd.read_csv(
                Path(folder, "tables", self.file), na_values=["?", " "], **self.reading
            )
            frame = frame.rename(columns=str).drop(columns=list(self.drop))
            frame = frame.dropna(subset=self.target)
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

# The smaller benchmarks run on these.
ASSORTED = [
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

CORPUS = [
    Table("alcohol-abuse.parquet", "abuse", _CLASS),
    Table("alzheimer-biomarkers.parquet", "Class", _CLASS),
    Table("arrhythmia.parquet", "class", _CLASS),
    Table("bird-strikes.parquet", "effect", _CLASS),
    Table("birth-weight.parquet", "weight", _NUMBER),
    Table("boating-trips.parquet", "trips", _NUMBER),
    Table("body-weight.parquet", "wgt", _NUMBER),
    Table("breast-cancer-diagnostic.parquet", "y", _CLASS),
    Table("cell-segmentation.parquet", "class", _CLASS),
    Table("census-house-prices.parquet", "price", _NUMBER),
    Table("charity-gifts.parquet", "gift", _NUMBER),
    Table("chess-endgame.parquet", "class", _CLASS),
    Table("chicago-airbnb.parquet", "price", _NUMBER),
    Table("chile-vote.parquet", "vote", _CLASS),
    Table("coffee-ratings.parquet", "total_cup_points", _NUMBER),
    Table("college-graduation.parquet", "Grad.Rate", _NUMBER),
    Table("county-turnout.parquet", "ln(VOTES/POP)", _NUMBER),
    Table("cran-check-times.parquet", "check_time", _NUMBER),
    Table("crash-deaths.parquet", "dead", _CLASS),
    Table("credit-approval.parquet", "class", _CLASS),
    Table("cylinder-bands.parquet", "band_type", _CLASS),
    Table("doctor-visits.parquet", "visits", _NUMBER),
    Table("ecoli.parquet", "class", _CLASS),
    Table("email-spam.parquet", "spam", _CLASS),
    Table("eucalyptus.parquet", "Utility", _CLASS),
    Table("gm-car-prices.parquet", "Price", _NUMBER),
    Table("grant-success.parquet", "class", _CLASS),
    Table("gss-happiness.parquet", "happy", _CLASS),
    Table("health-cover.parquet", "whi", _CLASS),
    Table("heart-disease.parquet", "Disease", _CLASS),
    Table("horse-colic.parquet", "surgical_lesion", _CLASS),
    Table("hotel-cancellations.parquet", "is_canceled", _CLASS),
    Table("hpc-job-length.parquet", "class", _CLASS),
    Table("hr-leavers.parquet", "left", _CLASS),
    Table("ibm-attrition.parquet", "Attrition", _CLASS),
    Table("injury-claim-size.parquet", "AggClaim", _NUMBER),
    Table("ionosphere.parquet", "class", _CLASS),
    Table("leaf-species.parquet", "species", _CLASS),
    Table("lego-prices.parquet", "price", _NUMBER),
    Table("loan-interest.parquet", "interest_rate", _NUMBER),
    Table("midwest-survey.parquet", "Census_Region", _CLASS),
    Table("mortgage-denial.parquet", "deny", _CLASS),
    Table("oil-spill.parquet", "class", _CLASS),
    Table("open-payments.parquet", "status", _CLASS),
    Table("optical-digits.parquet", "class", _CLASS),
    Table("page-blocks.parquet", "class", _CLASS),
    Table("pc-prices.parquet", "price", _NUMBER),
    Table("phd-articles.parquet", "articles", _NUMBER),
    Table("pole-telecom.parquet", "foo", _NUMBER),
    Table("policy-lapse.parquet", "lapse", _CLASS),
    Table("remote-developers.parquet", "Remote", _CLASS),
    Table("sacramento-homes.parquet", "price", _NUMBER),
    Table("saratoga-houses.parquet", "price", _NUMBER),
    Table("soybean.parquet", "class", _CLASS),
    Table("spanish-credit.parquet", "Status", _CLASS),
    Table("taxi-tips.parquet", "tip", _CLASS),
    Table("tecator-fat.parquet", "fat", _NUMBER),
]

# More numeric targets, for the coverage of intervals.
_NUMERIC = (
    "college-graduation sacramento-homes coffee-ratings county-turnout pc-prices loan-interest"
)
NUMERIC = [table for table in CORPUS if table.name in _NUMERIC.split()]

TEXTS = [
    Table("app-reviews.csv", "Positive", _CLASS),
    Table("clothing-reviews.csv", "Rating", _NUMBER, ("Recommended IND",)),
]
