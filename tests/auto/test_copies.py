"""Rows that repeat: `init` keeps them together, and says how to part them."""

import pandas as pd
import pytest

import tabtrial
from helpers import houses

STUDIES = {"main": {"features": "zscore", "model": "linear"}}


@pytest.mark.parametrize(("copies", "is_suggested"), [(None, True), ("apart", False)])
def test_parting_many_copies_is_suggested_and_reaches_the_split(copies, is_suggested, capsys):
    frame = pd.concat([houses(100)] * 2, ignore_index=True)
    result = tabtrial.fit(frame, "price", independent=True, copies=copies, studies=STUDIES)
    assert ("--copies apart" in " ".join(capsys.readouterr().out.split())) == is_suggested
    validated = result.validation_predictions.index
    assert (set(validated[validated < 100] + 100) <= set(validated)) == is_suggested
