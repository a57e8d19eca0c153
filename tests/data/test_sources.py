import hashlib

import pytest

from tabtrial import Problem
from tabtrial.data import sources
from tabtrial.data.fetch import obtain_files, read_table
from tabtrial.data.settings import Data

TABLE = b"x,y\n" + b"".join(b"%d,%d\n" % (i, i * i) for i in range(500))
WHOLE = (200, TABLE, len(TABLE))


@pytest.fixture
def fetch(web, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "RETRY_SECONDS", 0)

    def fetch(*answers, **options):
        url = web(*answers).replace("://", "://ada:hunter2@") + "?token=hunter2"
        data = Data(source=url, target="y", **options)
        return read_table(data, obtain_files(data, tmp_path))[1]

    return fetch


def test_a_download_is_checked_and_its_record_holds_no_secret(fetch):
    origin = fetch(WHOLE, checksum=f"sha256:{hashlib.sha256(TABLE).hexdigest()}")
    assert origin.rows == 500
    assert "hunter2" not in origin.model_dump_json()


@pytest.mark.parametrize(
    "answers",
    [
        [(503, b"", 0), WHOLE],
        [(200, TABLE[:900], len(TABLE)), WHOLE],
        [(200, TABLE[:900], None), (200, TABLE, None)],
    ],
    ids=["busy", "cut", "cut with no stated length"],
)
def test_a_passing_failure_is_retried(fetch, answers):
    assert fetch(*answers).rows == 500


@pytest.mark.parametrize(
    ("answer", "options", "message"),
    [
        ((404, b"", 0), {}, "answered 404"),
        ((503, b"", 0), {}, "answered 503"),
        ((200, TABLE[:900], len(TABLE)), {}, "failed or was cut"),
        ((200, b"<html>Sign in</html>", 20), {}, "web page"),
        ((200, TABLE, 10**15), {}, "would need"),
        (WHOLE, {"checksum": "md5:" + "0" * 32}, "its checksum is md5:"),
    ],
)
def test_a_failed_download_never_passes_for_a_table(fetch, answer, options, message):
    with pytest.raises(Problem, match=message) as raised:
        fetch(answer, **options)
    assert "hunter2" not in str(raised.value)


def test_a_separate_test_file_may_differ_in_order_and_case(tmp_path):
    (tmp_path / "a.csv").write_text("town,y\nAsh,1\nElm,2\nAsh,3\n")
    (tmp_path / "b.csv").write_text("Y;Town\n4,5;ASH\n")
    data = Data(source=str(tmp_path / "a.csv"), test_source=str(tmp_path / "b.csv"), target="y")
    table, origin = read_table(data, obtain_files(data, tmp_path))
    assert (origin.test_rows, table.frame.y.tolist()) == (1, [1, 2, 3, 4.5])
