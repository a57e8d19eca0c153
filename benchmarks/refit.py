"""The model that ships, against the one that was tested, on rows that `fit` never had.

    python benchmarks/refit.py [TABLE]...

A run resumes from benchmarks/.ours.json.
"""

import sys
from dataclasses import asdict

import pandas as pd

from common import SUMMARY, show, summary
from ours import at_the_defaults
from tables import ASSORTED, NUMERIC

if __name__ == "__main__":
    tables = [one for one in (*ASSORTED, *NUMERIC) if one.name in sys.argv[1:] or not sys.argv[1:]]
    runs = {table.name: pd.DataFrame(map(asdict, at_the_defaults(table))) for table in tables}
    found = pd.DataFrame({name: own.astype(float).mean() for name, own in runs.items()}).T
    found["ratio"] = found.error / found.tested_error
    columns = ["tested_error", "error", "ratio", "coverage"]
    show(["table", *columns], found[columns].map("{:.4g}".format).to_records())
    groups = found.groupby(found.coverage.notna().map({True: "RMSE", False: "log loss"}))
    show(["error", *SUMMARY], [[name, *summary(own.ratio.tolist())] for name, own in groups])
    print(found.coverage.describe().round(3))
