"""Time each interface on generated tables, at the defaults.

python benchmarks/scale.py [CASE]...
"""

import json
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from ruamel.yaml import YAML

from common import disk_used, run, show, together

CASES = {
    "200": {"rows": 200},
    "20k": {"rows": 20_000},
    "200k": {"rows": 200_000},
    "500-columns": {"rows": 20_000, "numbers": 497},
    "50k-labels": {"rows": 100_000, "labels": 50_000},
    "100-classes": {"rows": 20_000, "classes": 100},
    "500-variants": {"rows": 20_000},
}
LONGEST = ("normalize", "train")


def generate(file: Path, rows: int, numbers: int = 17, labels: int = 12, classes: int = 0) -> None:
    """Numbers, a category and a position, with interactions, steps and a bumpy map."""
    random = np.random.default_rng(rows + numbers)
    x, label = random.normal(size=(numbers, rows)), random.integers(labels, size=rows)
    latitude, longitude = random.uniform(45, 50, rows), random.uniform(5, 12, rows)
    y = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + (x[4] > 0.5) + 0.3 * x[5:10].sum(axis=0)
    y += 0.5 * random.normal(size=labels)[label] + np.sin(3 * latitude) * np.cos(2 * longitude)
    y += 0.5 * random.normal(size=rows)
    x[::3] = np.exp(x[::3])
    columns = {f"x{i}": values.round(4) for i, values in enumerate(x)}
    columns |= {
        "shop": np.char.add("s", label.astype(str)),
        "lat": latitude.round(5),
        "lon": longitude.round(5),
    }
    target = (
        np.char.add("c", pd.qcut(y, classes, labels=False).astype(str)) if classes else y.round(4)
    )
    pyarrow.csv.write_csv(pa.table(columns | {"y": target}), file)


def print_xgboost_error(project: Path) -> None:
    """XGBoost at its defaults, trained on all but the test rows."""
    import xgboost
    from sklearn import metrics

    rows, test = (
        pd.read_parquet(project / "data" / part / "rows.parquet") for part in ("split", "test")
    )
    x, new = rows.drop(columns="y"), test.drop(columns="y")
    new["shop"] = new.shop.cat.set_categories(x.shop.cat.categories)
    if rows.y.dtype == "category":
        model = xgboost.XGBClassifier(enable_categorical=True).fit(x, rows.y.cat.codes)
        print(metrics.log_loss(test.y.cat.codes, model.predict_proba(new)))
    else:
        model = xgboost.XGBRegressor(enable_categorical=True).fit(x, rows.y)
        print(metrics.root_mean_squared_error(test.y, model.predict(new)))


def xgboost_error(project: Path) -> float:
    """In a process of its own, whose memory no later measurement inherits."""
    return float(run(sys.executable, __file__, "xgboost", project).output.split()[-1])


def many_variants(file: Path) -> None:
    params = YAML().load(file)
    vary = {
        "learning_rate": np.geomspace(1e-3, 0.1, 50).tolist(),
        "beta1": np.linspace(0, 0.9, 10).tolist(),
    }
    params["studies"] = {"compare": {"features": "zscore", "steps": 2000, "vary": vary}}
    YAML().dump(params, file)


def measure(case: str, scratch: Path) -> dict[str, str]:
    table, project = scratch / "table.csv", scratch / "project"
    run(sys.executable, __file__, "generate", case, table)
    found = {"`init`": run("tabtrial", "init", project, "--data", table, "--target", "y")}
    if case == "500-variants":
        many_variants(project / "params.yaml")
    inside = partial(run, cwd=project)
    found["`dvc repro`"] = inside("dvc", "repro")
    found["`predict`, every row"] = inside("tabtrial", "predict", table, "--output", "../out.csv")
    total = together([found[name] for name in ("`init`", "`dvc repro`", "`predict`, every row")])
    champion = json.loads((project / "reports/metrics.json").read_text())["champion"]
    cells = {name: str(ran) for name, ran in ({"`init` to `predict`": total} | found).items()}
    cells |= {
        f"the stage `{name}`": f"{found['`dvc repro`'].stages[name]:.0f} s" for name in LONGEST
    }
    cells["disk, with DVC's cache"] = f"{disk_used(project):.2f} GB"
    cells["idle `dvc repro`"] = f"{inside('dvc', 'repro').seconds:.1f} s"
    peer = xgboost_error(project)
    cells["test error; XGBoost's"] = f"{list(champion.values())[1]:.3f}; {peer:.3f}"
    return cells


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["generate", case, file]:
            generate(Path(file), **CASES[case])
        case ["xgboost", project]:
            print_xgboost_error(Path(project))
        case cases:
            results = {}
            for case in cases or CASES:
                with TemporaryDirectory() as scratch:
                    results[case] = measure(case, Path(scratch))
                print(case, results[case], flush=True)
            show(["", *results], pd.DataFrame(results).reset_index().to_numpy().tolist())
