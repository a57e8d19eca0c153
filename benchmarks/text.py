"""Tables with text, against TF-IDF with a tuned linear model.

python benchmarks/text.py
"""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from common import show
from ours import measure
from tables import TEXTS, Split, Table

TEXT_COLUMNS = {"reviewText", "ReviewText", "Title"}


def linear(table: Table, split: Split) -> float:
    """Words and pairs, with or without pieces of words, and the other columns. Tuned on folds."""
    train, test = (part.drop(columns=table.target).fillna("") for part in (split.train, split.test))
    texts = sorted(TEXT_COLUMNS & set(train))
    others = train.drop(columns=texts)
    words = {"ngram_range": (1, 2)}
    pieces = {"analyzer": "char_wb", "ngram_range": (3, 5)}
    searches = []
    for cuts in ([words], [words, pieces]):
        inputs = make_column_transformer(
            *(
                (TfidfVectorizer(min_df=2, sublinear_tf=True, **cut), c)
                for c in texts
                for cut in cuts
            ),
            (OneHotEncoder(handle_unknown="ignore"), list(others.select_dtypes("str"))),
            (StandardScaler(), list(others.select_dtypes("number"))),
        )
        model, grid, scoring = (
            Ridge(),
            {"alpha": np.geomspace(0.3, 30, 9)},
            "neg_mean_squared_error",
        )
        if table.has_classes:
            model, scoring = LogisticRegression(solver="newton-cg"), "neg_log_loss"
            grid = {"alpha": np.geomspace(1 / 64, 1, 7)}
        search = GridSearchCV(model, grid, scoring=scoring, n_jobs=-1)
        searches.append(
            (search.fit(inputs.fit_transform(train), split.train[table.target]), inputs)
        )
    search, inputs = max(searches, key=lambda pair: pair[0].best_score_)
    if not table.has_classes:
        return table.error(split.test, search.predict(inputs.transform(test)))
    shares = search.predict_proba(inputs.transform(test))
    return table.error(split.test, pd.DataFrame(shares, columns=search.classes_))


if __name__ == "__main__":
    rows = []
    for table in TEXTS:
        runs = [measure(table, split) for split in table.splits()]
        ours = np.mean([run.error for run in runs])
        theirs = np.mean([linear(table, split) for split in table.splits()])
        seconds = f"{runs[0].seconds:.0f} s"
        rows.append([table.name, f"{ours:.4f}", f"{theirs:.4f}", f"{ours / theirs:.3f}", seconds])
    show(["table", "tabtrial", "TF-IDF and a linear model", "ratio", "`fit`"], rows)
