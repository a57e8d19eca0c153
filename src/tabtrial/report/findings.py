"""The results in a few plain sentences."""

from collections.abc import Iterator

import numpy as np

from tabtrial.evaluation.comparisons import LEVEL
from tabtrial.evaluation.evaluate import INTERVAL
from tabtrial.evaluation.ranking import UNLEARNED, Evaluation, Ranking, Shipment, grouped
from tabtrial.evaluation.summary import figure, is_useless
from tabtrial.report import comparisons
from tabtrial.report.wording import few, label, listing


def findings(ranking: Ranking, evaluation: Evaluation, shipment: Shipment) -> list[str]:
    """First which optimizer won, unless nothing was learned; then the champion, and what ships."""
    champion = " ".join([_champion(ranking, evaluation), *evaluation.remarks, shipment.said])
    answer, *further = [*comparisons.optimizers(ranking), ""]
    first = [champion, answer] if is_useless(ranking, evaluation) else [answer, champion]
    return [
        *filter(None, first),
        *_in_practice(ranking, evaluation),
        *filter(None, further),
        *comparisons.normalization(ranking),
        *comparisons.best_variant(ranking),
        *ranking.notes,
        *comparisons.location(ranking),
        *comparisons.tuning(ranking),
        *_columns(ranking),
        *_weakness(ranking),
        *_unfinished(ranking),
    ]


def _champion(ranking: Ranking, evaluation: Evaluation) -> str:
    champion, metric = ranking.champion, ranking.task.metric
    what = champion.title
    if champion.role == "blend":
        what = f"a blend of {champion.printed['members']}"
    if is_useless(ranking, evaluation):
        what = f"useless: it cannot be told from a constant prediction. It is {what}"
    if champion.title not in evaluation.scores:
        return (
            f"The champion is {what}. Its validation {label(ranking)} is "
            f"{figure(champion.score)}; that score chose it, and there is "
            "no test score, so nothing here estimates new rows."
        )
    baselines = grouped((e for e in ranking.variants if e.baseline), lambda e: e.baseline)
    rivals = [
        f"{figure(evaluation.scores[best.title][metric])} for {name}"
        for name, [best, *_] in baselines.items()
        if best.title != champion.title
    ]
    score = evaluation.scores[champion.title][metric]
    ends = " to ".join(figure(end, score) for end in evaluation.interval or ())
    return (
        f"The champion is {what}. On {evaluation.rows:,} test rows, which stand for "
        f"{evaluation.new_rows} and took no part in any choice, its {label(ranking)} is "
        f"{figure(score)}"
        + f" ({LEVEL:.0%} interval {ends})" * bool(ends)
        + (f", against {listing(rivals)}." if rivals else ".")
    )


def _in_practice(ranking: Ranking, evaluation: Evaluation) -> Iterator[str]:
    task, scores = ranking.task, evaluation.scores.get(ranking.champion_title, {})
    costs = f" The mistakes cost {figure(scores['cost'])} a row." if "cost" in scores else ""
    if evaluation.not_above is not None:
        yield (
            f"The champion predicts the {task.quantile:g} quantile of {ranking.target}, and "
            f"{evaluation.not_above:.1%} of the test rows lie at or below their prediction."
        )
    elif evaluation.typical_error is not None:
        said = (
            f"For half of the test rows, the champion's {ranking.target} is within "
            f"{figure(evaluation.typical_error)} of the truth."
        )
        if evaluation.coverage is not None:
            said += (
                f" Its {INTERVAL:.0%} intervals are typically "
                f"{figure(evaluation.typical_width or 0)} wide, and hold the truth for "
                f"{evaluation.coverage:.1%} of those rows."
            )
        yield said
    elif "recall" in scores and task.outputs == 2:
        event = task.classes[task.positive]
        yield (
            f'The champion flags a row as "{event}" from a probability of {task.cut:.3g}. That '
            f'catches {scores["recall"]:.1%} of the test rows that are "{event}" (recall), and '
            f"{scores['precision']:.1%} of the flagged test rows are right (precision).{costs}"
        )
    elif "accuracy" in scores:
        right = scores["accuracy"]
        yield f"The champion names the right class for {right:.1%} of the test rows.{costs}"


def _columns(ranking: Ranking) -> Iterator[str]:
    useful = [name for name, (loss, error) in ranking.importance.items() if loss > 2 * error]
    if useful and len(ranking.importance) > 3:
        yield f"The champion leans most on {listing(useful[:3])}."


def _weakness(ranking: Ranking) -> Iterator[str]:
    truth, predicted = ranking.truth.target, ranking.predicted
    if not ranking.champion.learns:
        return
    if len(classes := ranking.task.classes) > 2:
        confusion = ranking.task.confusion(ranking.truth, predicted)
        counts, right = confusion.sum(axis=1), np.diag(confusion)
        worst = int(np.where(counts > 0, right / np.maximum(counts, 1e-9), 2).argmin())
        yield (
            f"The hardest class is {classes[worst]}: the champion finds "
            f"{right[worst] / counts[worst]:.0%} of its {counts[worst]:,.0f} validation rows."
        )
    elif len(truth) >= 50 and not classes and not ranking.task.quantile:  # That leans on purpose.
        errors = predicted[:, 0] - truth
        worst_rows = max(
            np.array_split(np.argsort(predicted[:, 0]), 5), key=lambda r: np.abs(errors[r]).mean()
        )
        bias = errors[worst_rows].mean()
        yield (
            f"The champion errs most where it predicts {figure(predicted[worst_rows].min())} to "
            f"{figure(predicted[worst_rows].max())}. Those predictions miss by "
            f"{figure(np.abs(errors[worst_rows]).mean())} on average, and lean "
            f"{figure(abs(bias))} too {'high' if bias > 0 else 'low'}."
        )


def _unfinished(ranking: Ranking) -> Iterator[str]:
    by_verdict = grouped(ranking.entries, lambda entry: entry.verdict)
    if diverged := by_verdict.get("diverged"):
        yield (
            f"Training diverged, to errors beyond all measure, for {few(diverged, 'variants')}. "
            "A lower learning rate, or normalized features, may mend that."
        )
    if unlearned := by_verdict.get(UNLEARNED):
        yield (
            f"The search found no learning rate at which {few(unlearned, 'variants')} beat a "
            "constant prediction, so that is no result. More steps, or other features, may help."
        )
    if stopped := by_verdict.get("stopped"):
        yield f"Stopped after a few fits, having lost a race: {few(stopped, 'variants')}."
