"""What a new project pins, for each way in which tabtrial may have been installed."""

import json
import shutil
import sys
import zipfile

import pytest

from projects import SIMPLE, Project, command
from tabtrial.project.cli.pin import pinned

COMMIT = "c0ffee" * 6 + "beef"
SHOW = "from tabtrial.project.cli.pin import pinned; print(pinned()['requirements.txt'].decode())"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """This checkout's wheel, unpacked as an installer would."""
    folder = tmp_path_factory.mktemp("site")
    [wheel] = [text for name, text in pinned().items() if name.endswith(".whl")]
    (folder / "gone.zip").write_bytes(wheel)
    shutil.unpack_archive(folder / "gone.zip", folder)
    (folder / "gone.zip").unlink()
    return folder


def pin_after_installing(site, origin):
    [about] = site.glob("*.dist-info")
    (about / "direct_url.json").write_text(json.dumps(origin))
    return (
        command(sys.executable, "-c", SHOW, env={"PYTHONPATH": str(site)}).strip().splitlines()[-1]
    )


@pytest.mark.parametrize(
    ("url", "pin"),
    [
        ("https://git.example/a/tabtrial.git", "https://git.example/a/tabtrial.git"),
        ("https://ada:hunter2@git.example:8443/t?key=hunter2", "https://git.example:8443/t"),
        ("https://${TOKEN}@git.example/t", "https://git.example/t"),
        ("ssh://git:hunter2@git.example/t.git", "ssh://git@git.example/t.git"),
    ],
)
def test_a_git_server_is_pinned_by_commit_and_without_credentials(site, url, pin):
    origin = {
        "url": url,
        "vcs_info": {"vcs": "git", "commit_id": COMMIT, "requested_revision": "main"},
    }
    assert pin_after_installing(site, origin) == f"tabtrial[dask,formats] @ git+{pin}@{COMMIT}"


@pytest.mark.parametrize(
    "origin",
    [
        {},
        {"url": "file:///gone/tabtrial.whl", "archive_info": {}},
        {"url": "file:///gone", "dir_info": {}},
        {"url": "git://git.example/t", "vcs_info": {"vcs": "git", "commit_id": COMMIT}},
        {"url": "file:///gone", "vcs_info": {"vcs": "git", "commit_id": COMMIT}},
    ],
)
def test_what_another_machine_cannot_reach_is_the_same_wheel_as_the_checkout_gives(site, origin):
    expected = pinned()["requirements.txt"].decode().splitlines()[-1]
    assert pin_after_installing(site, origin) == expected
    assert expected.startswith("./vendor/tabtrial-")


def test_an_edit_that_is_not_committed_is_in_the_wheel(site, tmp_path):
    edited = shutil.copytree(site, tmp_path / "edited")
    (edited / "tabtrial/mine.py").touch()
    assert pin_after_installing(edited, {}) != pin_after_installing(site, {})


def test_a_project_holds_no_library_and_commits_its_wheel_where_git_ignores_wheels(
    tmp_path, monkeypatch
):
    (tmp_path / "ignored").write_text("*.whl\nvendor/\n")
    for name, value in {
        "COUNT": 1,
        "KEY_0": "core.excludesFile",
        "VALUE_0": tmp_path / "ignored",
    }.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", str(value))
    project = Project.make(tmp_path / "houses", simple=SIMPLE)
    files = project.run("git", "ls-files").split()
    assert {name.count("/") for name in files if name.endswith(".py")} == {1}
    [wheel] = [name for name in files if name.endswith(".whl")]
    assert "tabtrial/project/cli/main.py" in zipfile.ZipFile(project.folder / wheel).namelist()
