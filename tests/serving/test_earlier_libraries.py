"""What 0.2 logged to MLflow on Python 3.11, with the libraries that its requirements.txt names.

The model is a vote of a forest, two kinds of boosting, splines, a class that scikit-learn has since
removed, XGBoost and LightGBM. Never make it again.
"""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import tabtrial
from projects import SECOND_RELEASE, command, unpack_release

LOGGED = Path(__file__).with_name("format-2-estimators")
ROWS = pd.read_csv(LOGGED / "rows.csv")


def test_its_estimators_predict_as_they_did_without_a_warning():
    with warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", tabtrial.UnlikeTraining)
        found = tabtrial.load(LOGGED / "artifacts/model", trust=True).predict(ROWS, 0.9)
    np.testing.assert_allclose(found, ROWS[["prediction", "lower", "upper"]], rtol=1e-6)


def test_so_does_mlflow_s_copy_with_the_code_that_it_carries(tmp_path):
    copy = shutil.copytree(LOGGED, tmp_path / "model")
    library = unpack_release(SECOND_RELEASE, tmp_path / "release") / "src/tabtrial"
    shutil.copytree(library, copy / "code/tabtrial")
    shutil.copy(library / "tracking/serving.py", copy)
    script = """if True:
        import mlflow, pandas
        rows = pandas.read_csv("model/rows.csv")
        mlflow.pyfunc.load_model("model").predict(rows).to_csv("found.csv")
    """
    command("python", "-c", script, cwd=tmp_path)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "found.csv").prediction, ROWS.prediction)
