"""Other objectives than squared error, against peers that train for the same one.

    python benchmarks/objectives.py [mae] [pinball] [deviance] [monotone]

Everything runs at its defaults, and is given the same four fifths of a table. tabtrial sets its own
test rows aside within them. A run resumes from benchmarks/.objectives.json.
"""

import io
import sys
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import TweedieRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import tabtrial
from common import SUMMARY, remembered, show, summary
from tables import Table

QUANTILE = 0.9
POWERS = {"poisson": 1, "tweedie": 1.5}


@dataclass(frozen=True)
class Case:
    table: str
    metric: str
    exposure: str | None = None
    monotone: dict[str, int] = field(default_factory=dict)

    def error(self, truth: Any, predicted: Any) -> float:
        if self.metric in POWERS:
            return metrics.mean_tweedie_deviance(truth, predicted, power=POWERS[self.metric])
        if self.metric == "pinball":
            return metrics.mean_pinball_loss(truth, predicted, alpha=QUANTILE)
        by_name = {"mae": metrics.mean_absolute_error, "rmse": metrics.root_mean_squared_error}
        return by_name[self.metric](truth, predicted)


# Named before any was scored.
SKEWED = (
    *("injury-claim-size", "chicago-airbnb", "cran-check-times"),
    *("census-house-prices", "lego-prices", "gm-car-prices"),
)
CASES = {
    "mae": [Case(table, "mae") for table in SKEWED],
    "pinball": [Case(table, "pinball") for table in SKEWED],
    "deviance": [
        Case("boating-trips", "poisson"),
        Case("phd-articles", "poisson"),
        Case("doctor-visits", "poisson"),
        Case("mine-injuries", "poisson", "EMP_HRS_TOTAL"),
        Case("belgian-motor-claims", "poisson", "expo"),
        Case("charity-gifts", "tweedie"),
        Case("swedish-motorcycle-cost", "tweedie", "duration"),
    ],
    "monotone": [
        Case("saratoga-houses", "rmse", monotone={"livingArea": 1, "landValue": 1, "bathrooms": 1}),
        Case("pc-prices", "rmse", monotone={"speed": 1, "hd": 1, "ram": 1, "screen": 1}),
        Case("gm-car-prices", "rmse", monotone={"Mileage": -1}),
        Case("birth-weight", "rmse", monotone={"weeks": 1, "gained": 1}),
        Case("chicago-airbnb", "rmse", monotone={"accommodates": 1, "bedrooms": 1}),
    ],
}


def ours(case: Case, train: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    ways = {
        name: "increasing" if sign > 0 else "decreasing" for name, sign in case.monotone.items()
    }
    with redirect_stdout(io.StringIO()):
        result = tabtrial.fit(
            train,
            train.columns[-1],
            task="regression",
            metric=case.metric,
            quantile=QUANTILE if case.metric == "pinball" else None,
            exposure=case.exposure,
            monotone=ways,
            independent=True,
        )
    return result.model.predict(new).prediction.to_numpy()


def peers(case: Case, train: pd.DataFrame, new: pd.DataFrame) -> dict[str, np.ndarray]:
    """With an exposure, they learn rates that are weighted by it."""
    both = pd.concat([train, new]).iloc[:, :-1]
    exposure = both.pop(case.exposure).to_numpy() if case.exposure else np.ones(len(both))
    labels, cut = list(both.select_dtypes(exclude="number")), len(train)
    both = both.astype(dict.fromkeys(labels, "str")).fillna(dict.fromkeys(labels, ""))
    rates = train.iloc[:, -1] / exposure[:cut]

    def predict(model: Any, rows: pd.DataFrame, weight: str = "sample_weight") -> np.ndarray:
        model.fit(rows[:cut], rates, **{weight: exposure[:cut]})
        return model.predict(rows[cut:]) * exposure[cut:]

    objective = {"pinball": "quantile", "rmse": "l2"}.get(case.metric, case.metric)
    signs = {"monotone_constraints": [case.monotone.get(name, 0) for name in both]}
    light = lightgbm.LGBMRegressor(
        objective=objective, alpha=QUANTILE, verbose=-1, **signs if case.monotone else {}
    )
    found = {"LightGBM": predict(light, both.astype(dict.fromkeys(labels, "category")))}
    if case.metric in POWERS:
        scaled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        one_hot = OneHotEncoder(handle_unknown="ignore", min_frequency=10, sparse_output=False)
        columns = make_column_transformer(
            (scaled, make_column_selector(dtype_include="number")), (one_hot, labels)
        )
        glm = TweedieRegressor(power=POWERS[case.metric], alpha=1e-3, link="log", max_iter=1000)
        found["GLM"] = predict(make_pipeline(columns, glm), both, "tweedieregressor__sample_weight")
    elif not case.monotone:
        loss = "MAE" if case.metric == "mae" else f"Quantile:alpha={QUANTILE}"
        cat = catboost.CatBoostRegressor(
            loss_function=loss, cat_features=labels, verbose=0, allow_writing_files=False
        )
        found["CatBoost"] = predict(cat, both)
    return found


def measure(case: Case) -> dict[str, float]:
    scored = []
    for split in Table(f"{case.table}.parquet", "", "regression").splits():
        train, new = split.train, split.test
        truth, own = new.iloc[:, -1].to_numpy(), ours(case, train, new)
        predicted = {"tabtrial": own} | peers(case, train, new)
        shares = {"below": (truth < own).mean(), "not above": (truth <= own).mean()}
        scored.append({name: case.error(truth, one) for name, one in predicted.items()} | shares)
    return pd.DataFrame(scored).mean().to_dict() | {"rows": len(scored) * len(new)}


def compare(name: str) -> None:
    found = pd.DataFrame(
        [remembered("objectives", repr(case), partial(measure, case)) for case in CASES[name]],
        index=[case.table for case in CASES[name]],
    )
    errors = found.drop(columns=["below", "not above", "rows"])
    ratios = errors.tabtrial / errors.drop(columns="tabtrial").min(axis=1)
    show([name, *errors, "ratio"], errors.assign(ratio=ratios).map("{:.4g}".format).to_records())
    show(SUMMARY, [summary(ratios.tolist())])
    if name == "pinball":
        low, high = np.average(found[["below", "not above"]], 0, found.rows)
        print(f"Of the held-out rows, {low:.1%} lie below it, and {high:.1%} not above.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for chosen in sys.argv[1:] or CASES:
        compare(chosen)
