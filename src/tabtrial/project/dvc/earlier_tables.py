"""Find an earlier table in DVC's cache, which names each file by its MD5."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

from tabtrial.data.sources import checksum_of
from tabtrial.data.table import ROWS


def table_md5(folder: Path) -> str:
    return checksum_of(folder / ROWS, "md5").removeprefix("md5:")


def cached_table(md5: str | None) -> pd.DataFrame | None:
    """None after `dvc gc`, or in a clone that has never held it."""
    if not (md5 and md5.isalnum()):
        return None
    asked = [sys.executable, "-m", "dvc", "cache", "dir"]
    cache = subprocess.run(asked, capture_output=True, text=True).stdout.strip()
    path = Path(cache, "files/md5", md5[:2], md5[2:])
    return pd.read_parquet(path) if path.is_file() else None
