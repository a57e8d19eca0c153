"""A review in MLflow's UI, through `make ui` and a real browser."""

import re
import subprocess
from contextlib import contextmanager

import pytest
import requests
from playwright.sync_api import expect

from projects import free_port, logged, started, wait_until

pytestmark = pytest.mark.xdist_group("ui")


@contextmanager
def make_ui(project):
    """The link that it prints."""
    words = ("make", "ui", f"PORT={free_port()}")
    with started(*words, cwd=project.folder, output=subprocess.PIPE) as process:
        link = re.search(r"http\S+", process.stdout.readline())[0]
        wait_until(lambda: requests.get(link, timeout=30).ok)
        yield link


def expect_variants(page, link, project):
    """One result's, in the leaderboard's order, with their whole names."""
    page.goto(link)
    board = project.leaderboard
    titles = (board.study + "/" + board.variant).str.replace("blend/", "").tolist()
    names = page.get_by_role("link", name=re.compile(r"^(networks\W|simple\W|blend$|repro )"))
    expect(names).to_have_count(len(titles))
    shown = sorted(names.all(), key=lambda name: name.bounding_box()["y"])
    assert [name.inner_text() for name in shown] == titles
    assert all(name.evaluate("one => one.scrollWidth <= one.clientWidth") for name in shown)


@pytest.mark.slow
def test_a_review_in_the_ui(finished, page, tmp_path):
    expect.set_options(timeout=45_000)
    project = finished.copy(tmp_path / "copy")
    with project.params() as params:
        params["studies"]["simple"]["variants"] = {"with a name that is far longer than most": {}}
    project.repro()
    with make_ui(project) as link:
        expect_variants(page, link, project)
        for column in ("test_rmse", "optimizer", "features", "verdict"):
            expect(page.get_by_role("columnheader", name=column).first).to_be_visible()

        project.run("git", "checkout", ".")
        project.run("dvc", "checkout")
        project.repro()
        expect_variants(page, link, project)

        home, [parent, _] = link.removesuffix("results"), logged(project.store)
        page.goto(f"{home}#/experiments/1/runs?viewStateShareKey=optimizers")
        expect(page.get_by_role("link", name="networks/plain-momentum")).to_be_visible()
        page.goto(link)
        page.wait_for_url("**/runs?*")
        page.goto(f"{home}#/experiments/1/runs?viewStateShareKey=all")
        expect(page.get_by_role("link", name=re.compile("^repro "))).to_have_count(2)
        page.get_by_role("link", name=parent.info.run_name).click()
        expect(page.get_by_text("The champion is")).to_be_visible()
        page.goto(f"{home}#/experiments/1/runs/{parent.info.run_id}/artifacts/report.html")
        report = page.frame_locator("iframe")
        expect(report.get_by_role("heading", name="Leaderboard")).to_be_visible()

        page.goto(home)
        page.get_by_role("link", name="Model registry").click()
        page.get_by_role("button", name="Try it now").click()
        page.get_by_role("link", name="houses").click()
        expect(page.get_by_text(re.compile(r"^RMSE [\d.]+ on validation"))).to_have_count(2)
        page.get_by_role("link", name="Version 1").click()
        expect(page.get_by_text("Inputs (8)")).to_be_visible()

        with project.params() as params:
            params["name"] = "renamed"
        project.repro()
        expect_variants(page, link, project)
        assert "/experiments/2/" in page.url
        page.close()
