"""The results as tables: the metrics for DVC, the leaderboard, and the data of DVC's plots."""

from typing import Any

import numpy as np
import pandas as pd

from tabtrial.data.writing import rounded
from tabtrial.evaluation.calibration import reliability
from tabtrial.evaluation.ranking import Entry, Evaluation, Ranking, grouped

_PLOTTED_CURVES = 10
_PLOTTED_ROWS = 2000


def metrics(ranking: Ranking, evaluation: Evaluation) -> dict[str, Any]:
    """The champion's scores, and the best validation score of each study and of its optimizers."""
    metric = ranking.task.metric
    key = f"validation_{metric}"
    found: dict[str, Any] = {"champion": {key: rounded(ranking.champion.score)}}
    for name, score in evaluation.scores.get(ranking.champion_title, {}).items():
        found["champion"][f"test_{name}"] = rounded(score)
    for name, entries in grouped(ranking.variants, lambda entry: entry.study).items():
        found[name] = {key: rounded(entries[0].score)}
        by_method = grouped(entries, lambda entry: entry.method)
        # A method is not credited with features that its rivals never had.
        shared = set.intersection(
            *({entry.features for entry in own} for own in by_method.values())
        )
        for method, own in by_method.items():
            best = next((entry for entry in own if entry.features in shared), own[0])
            found[name][method] = {key: rounded(best.score)}
    return found


def leaderboard(ranking: Ranking, evaluation: Evaluation) -> pd.DataFrame:
    metric, *others = ranking.task.metrics

    def row(entry: Entry) -> dict[str, Any]:
        test, gap, evidence = evaluation.scores.get(entry.title, {}), entry.gap, entry.evidence
        return {
            "study": entry.study,
            "variant": entry.name,
            "features": entry.features,
            "optimizer": entry.method if entry.has_optimizer else None,
            "learning_rate": entry.shown_rate,
            f"validation_{metric}": entry.score,
            f"validation_{metric}_spread": evidence and evidence.spread,
            f"test_{metric}": test.get(metric),
            "verdict": entry.verdict,
            "gap_low": gap and gap.low,
            "gap_high": gap and gap.high,
            "champion": "yes" if entry.title == ranking.champion_title else None,
            "model": entry.model,
            f"model_validation_{metric}": entry.model_score,
            "fits": evidence and evidence.scores.size,
            "chosen_on_validation": "; ".join(entry.chosen_on_validation),
            **{f"validation_{name}": entry.scores.get(name) for name in others},
            **{f"test_{name}": test.get(name) for name in others},
        }

    return pd.DataFrame(map(row, ranking.entries))


def curves(ranking: Ranking) -> pd.DataFrame:
    """The best variant of each optimizer in each study."""
    task, best = ranking.task.built_in, dict[tuple[str, str], Entry]()
    for entry in ranking.variants:
        if len(entry.curve):
            best.setdefault((entry.study, entry.method), entry)
    points = [
        (int(step), entry.title, rows, score)
        for entry in list(best.values())[:_PLOTTED_CURVES]
        for step, *scores in entry.curve
        for rows, score in zip(("training", "validation"), scores, strict=True)
    ]
    flat = [(0, ranking.variants[0].title, "validation", ranking.variants[0].scores[task.metric])]
    table = pd.DataFrame(points or flat, columns=["step", "variant", "rows", "score"])
    return table.assign(metric=task.about().label)


def predicted_against_actual(ranking: Ranking) -> pd.DataFrame:
    """The champion on validation rows. For classes: stated probabilities against frequencies."""
    if classes := ranking.task.classes:
        predicted, actual = reliability(ranking.truth, ranking.predicted, ranking.task.positive)
        about = classes[ranking.task.positive] if len(classes) == 2 else "the predicted class"
        labels = "share that came true, in equal groups of rows", f"stated probability of {about}"
    else:
        rows = slice(None, None, -(-len(ranking.truth) // _PLOTTED_ROWS))
        predicted, actual = ranking.predicted[rows, 0], ranking.truth.target[rows]
        labels = f"actual {ranking.target}", f"predicted {ranking.target}"
    table = pd.DataFrame({"actual": np.asarray(actual), "predicted": np.asarray(predicted)})
    return table.assign(actual_is=labels[0], predicted_is=labels[1])
