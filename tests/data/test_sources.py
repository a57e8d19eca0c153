import gzip
import hashlib
import time

import pytest

from tabtrial import Problem
from tabtrial.config.data import Data
from tabtrial.core.errors import redact
from tabtrial.data import download
from tabtrial.data.fetch import obtain_files, read_table
from tabtrial.data.sources import obtain

TABLE = b"x,y\n" + b"".join(b"%d,%d\n" % (i, i * i) for i in range(500))
WHOLE = (200, TABLE, len(TABLE))


@pytest.fixture
def fetch(web, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "RETRY_SECONDS", 0)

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


def test_the_server_s_wait_is_honoured_unless_it_is_long(web, tmp_path):
    start = time.monotonic()
    url = web((429, b"", 0, ("Retry-After", "1")), WHOLE)
    assert obtain(url, None, tmp_path / "0").read_bytes() == TABLE
    assert time.monotonic() - start >= 1
    with pytest.raises(Problem, match="a wait of 60 minutes"):
        obtain(web((503, b"", 0, ("Retry-After", "3600"))), None, tmp_path / "0")


@pytest.mark.parametrize("published", [TABLE, gzip.compress(TABLE, mtime=0)], ids=["csv", "gzip"])
def test_a_checksum_is_of_the_file_as_published(web, tmp_path, published):
    body = gzip.compress(TABLE, mtime=0)
    url = web((200, body, len(body), ("Content-Encoding", "gzip")))
    checksum = hashlib.sha256(published).hexdigest()
    assert obtain(url, checksum, tmp_path / "0").read_bytes() == published


@pytest.mark.parametrize("password", ["a/b", "a b", "a@b/c", "a?b#c", "12/34", "12 34", "a:b /c"])
def test_any_password_is_redacted(password):
    said = f"https://ada@work.org:{password}@host:8080/t.csv?key=1 failed"
    assert redact(said) == "https://host:8080/t.csv failed"


def test_an_address_without_a_password_stays():
    said = 'http://host:8080/t.csv, line 3: "ada@work.org" is not a number'
    assert redact(said) == said
