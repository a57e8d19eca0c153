import base64
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from helpers import QUICK, graded, houses, settings, to_yaml, trial
from tabtrial.evaluation import tables
from tabtrial.evaluation.summary import difference
from tabtrial.report import bars, comparisons
from tabtrial.report.findings import findings
from tabtrial.report.page import Material, build_report

ODD = ["<script>alert(1)</script>", '$x^2$ "it\'s"', "_면적"]


def report(frame, given):
    result = trial(frame, given)
    dev, test = result.parts.dev, result.parts.test.rows.frame
    material = Material(
        result.params,
        to_yaml(given),
        result.origin,
        dev,
        test,
        result.ranking,
        result.evaluation,
        result.shipment,
    )
    return build_report(material)[0]


def headings(html):
    return set(re.findall(r"<(?:h2|h3|figcaption)>(.*?)<", html))


def test_findings_say_what_the_scores_say():
    study = QUICK | {
        "features": ["plain", "raw", "place"],
        "seeds": 5,
        "optimizers": {"adam": {}, "sgd": {"learning_rate": 1e-7}},
    }
    features = {"plain": {}, "raw": {"normalize": "none"}, "place": {"columns": ["lat", "lon"]}}
    result = trial(
        houses(), settings(study, data={"coordinates": ["lat", "lon"]}, features=features)
    )
    text, score = (
        " ".join(findings(result.ranking, result.evaluation, result.shipment)),
        {n: v.score for n, v in result.variants.items()},
    )
    assert text.startswith("The best optimizer is Adam: it beats SGD by ")
    assert f"by {score['plain-sgd'] / score['plain-adam'] - 1:.0%} (" in text
    assert "on a network of 8 units with the plain features" in text
    assert "raw (no normalization)" in text
    assert f"Location alone reaches a validation RMSE of {score['place-adam']:.1f}" in text
    assert "leans most on area" in text


def test_among_ties_no_optimizer_leads_and_each_has_its_metric():
    study = QUICK | {"seeds": 3, "optimizers": {"adam": {}, "adamw": {"weight_decay": 1e-6}}}
    study |= {"hidden": [], "steps": 1000, "schedule": {"kind": "linear"}}
    result = trial(houses(1000), settings(study))
    first = findings(result.ranking, result.evaluation, result.shipment)[0]
    assert first.startswith("The optimizer makes no difference here: any gap among Adam and AdamW")
    assert {"adam", "adamw"} < set(tables.metrics(result.ranking, result.evaluation)["main"])


def test_what_geography_gains_is_not_credited_to_the_normalization():
    features = {"plain": {}, "auto": {"normalize": "auto"}}
    study = QUICK | {"features": list(features)}
    result = trial(houses(), settings(study, {"coordinates": ["lat", "lon"]}, features=features))
    [said] = comparisons.normalization(result.ranking)
    assert "feature set" in said
    assert "auto (with geography)" in said


def test_a_search_that_learned_nothing_is_no_result():
    optimizers = {"adam": {}, "sgd": {"learning_rate": "climb", "steps": 1, "clip_norm": 1e-9}}
    result = trial(houses(), settings(QUICK | {"optimizers": optimizers}))
    row = tables.leaderboard(result.ranking, result.evaluation).set_index("optimizer").loc["sgd"]
    assert (row.verdict, pd.isna(row.learning_rate)) == ("no result", True)
    text = " ".join(findings(result.ranking, result.evaluation, result.shipment))
    assert "no learning rate at which main/plain-sgd beat a constant" in text


def test_a_section_appears_only_where_it_applies():
    plain = headings(report(houses()[["area", "price"]], settings({"model": "linear"})))
    assert "Target and prediction against area" in plain
    assert not plain & {
        "Curves",
        "Learning rates",
        "Sensitivity",
        "Tuning",
        "ROC",
        "Is the difference real?",
    }
    studies = {
        "vary": {
            "features": "plain",
            **QUICK,
            "seeds": 2,
            "sensitivity": {"steps": [20], "hidden": [[4]]},
        },
        "tune": {
            "features": "plain",
            **QUICK,
            "tune": {"budget": 2, "settings": {"steps": {"low": 9, "high": 99}}},
        },
    }
    rich = report(
        graded(houses(), ["a", "b"]),
        settings(data={"coordinates": ["lat", "lon"]}, studies=studies),
    )
    assert headings(rich) >= {
        "Sensitivity",
        "vary: steps",
        "Tuning",
        "ROC",
        "Calibration",
        "Probability of b",
    }


def test_a_shift_between_splits_is_pointed_out():
    given = settings({"model": "linear"}, split={"time": "sold"})
    assert "differ by more than chance in sold." in report(houses(1000), given)
    assert "No column shifts" in report(houses(1000), settings({"model": "linear"}))


def test_200_variants_and_500_columns_stay_small():
    frame = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(120, 500)))
        .add_prefix("c")
        .assign(price=lambda f: f.c0)
    )
    html = report(
        frame, settings(QUICK | {"steps": 20, "hidden": [2], "vary": {"seed": list(range(200))}})
    )
    assert len(html.encode()) < 3e6
    assert "more variants</summary>" in html


@pytest.fixture(scope="module")
def html():
    frame = graded(houses(), ODD).rename(
        columns=dict(zip(["area", "rooms", "town"], ODD, strict=True))
    )
    study = {
        "features": ODD[0],
        **QUICK,
        "variants": {name: {"seed": i} for i, name in enumerate(ODD)},
    }
    return report(frame, settings(features={ODD[0]: {}}, studies={"연구 1": study}))


@pytest.mark.parametrize("width", [1280, 375])
def test_in_a_browser_names_stay_text_and_nothing_overflows(html, page, tmp_path, width):
    opened(page, html, tmp_path, width)
    assert page.locator("script").count() == 0
    assert all(name in page.inner_text("body") for name in ODD)
    assert page.locator("#findings li").first.inner_text().startswith("The champion is")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    charts = "".join(
        base64.b64decode(data).decode() for data in re.findall(r"base64,([^\"]+)", html)
    )
    assert all(text in charts for text in (">$x^2$", ">_면적<", "&lt;script&gt;"))


@pytest.fixture(scope="module")
def large():
    """More variants than the leaderboard shows at first, with a grid, sensitivity and tuning."""
    idle = {"learning_rate": 1e-6}
    optimizers = {"sgd": idle, "momentum": idle, "adagrad": idle, "rmsprop": idle, "adam": {}}
    trials = {"budget": 12, "settings": {"steps": {"low": 9, "high": 199}}}
    studies = {
        "grid": {"features": ["plain", "raw"], **QUICK, "optimizers": optimizers},
        "vary": {"features": "plain", **QUICK, "sensitivity": {"steps": [2, 600], "seed": [7]}},
        "tune": {"features": "plain", **QUICK, "seeds": 2, "tune": trials},
        "simple": {"features": "plain", "model": "linear"},
    }
    return report(
        houses(), settings(features={"plain": {}, "raw": {"normalize": "none"}}, studies=studies)
    )


def opened(page, html, folder, width):
    (folder / "report.html").write_text(html, "utf-8")
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((folder / "report.html").as_uri())


def right_edge(locator):
    return max(one.bounding_box()["x"] + one.bounding_box()["width"] for one in locator.all())


def test_on_a_phone_the_winner_and_the_verdicts_show_and_names_stay(large, page, tmp_path):
    opened(page, large, tmp_path, 390)
    board, grid = (
        page.locator(".scroll").first,
        page.locator("h3:has-text('against optimizers') ~ .scroll").first,
    )
    assert right_edge(grid.locator("td.marked")) <= 390
    assert right_edge(board.locator("td:nth-child(3)")) <= 390
    assert right_edge(page.locator(".bars > span")) <= 390
    assert board.evaluate("box => (box.scrollLeft = 999, box.scrollLeft)") > 0
    assert board.locator("td.name").first.bounding_box()["x"] >= 0


def test_on_paper_bars_keep_their_colour_and_nothing_is_cut_or_folded(large, page, tmp_path):
    opened(page, large, tmp_path, 703)  # A4, less the margins.
    folded = page.locator("details table").first
    assert not folded.evaluate("table => table.checkVisibility()")
    page.emulate_media(media="print")
    assert folded.evaluate("table => table.checkVisibility()")
    assert right_edge(page.locator("table")) <= 703

    def style(selector, name):
        return page.locator(selector).first.evaluate(f"part => getComputedStyle(part).{name}")

    assert style(".track i", "printColorAdjust") == "exact"
    assert (style("figure", "breakInside"), style("h2", "breakAfter")) == ("avoid", "avoid")
    assert page.pdf(format="A4").count(b"/Type /Page\n") in range(2, 10)


def test_the_winning_values_and_the_champion_are_named(large, page, tmp_path):
    opened(page, large, tmp_path, 1280)
    text = page.inner_text("body")
    [chosen] = re.findall(r"The study tune chose (?:steps (\d+)|to change nothing)", text)
    winner = page.locator("h2:text-is('Tuning') ~ .scroll tr.marked td")
    assert winner.nth(1).inner_text() == (chosen or "200")
    assert re.search(r"vary: steps\s+[\d.]+; best at (200|600)", text)
    linear = page.locator("h3:text-is('Against the linear model') ~ .bars").first.inner_text()
    assert ("(the champion)" in linear, "plain-linear" in linear) == (True, True)
    assert {"adam", "sgd", "others"} <= set(page.locator(".legend").first.inner_text().split())


def test_an_empty_column_is_not_shown(large):
    alone = report(houses(), settings({"model": "linear"}))
    for column in ("<th>spread of fits", "<th>learning rate", "<th>fits averaged"):
        assert (column in large, column in alone) == (True, False)


def test_no_gap_is_rounded_to_nothing():
    assert [difference(gap, 0.4312) for gap in (0.0123, 0.00003, -0.000004, 0)] == [
        "0.0123",
        "0.00003",
        "-0.000004",
        "0.0000",
    ]


def test_one_wild_interval_does_not_flatten_the_others():
    ranking = trial(houses(), settings(QUICK | {"vary": {"seed": [0, 1, 2, 3]}})).ranking
    last = ranking.variants[-1]
    wild = last.model_copy(update={"gap": replace(last.gap, high=1e9)})
    entries = [wild if entry is last else entry for entry in ranking.entries]
    drawn = bars.gaps(ranking.model_copy(update={"entries": entries}))
    assert "1,000,000,000" in drawn.bars[-1].text
    assert min(drawn.percent(bar.end) - drawn.percent(bar.start) for bar in drawn.bars) > 3


def test_nothing_is_said_of_a_constant_champion_s_columns_or_weak_spots():
    html = report(houses(), settings({"models": ["constant"]}))
    assert "Column importance" not in headings(html)
    assert "errs most" not in html
