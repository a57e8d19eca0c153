"""What `tabtrial upgrade` does to settings that have become errors."""

import pytest
from ruamel.yaml import YAML

from tabtrial import Problem
from tabtrial.project.cli.upgrade_params import upgrade_params

HEAD = """\
# My notes.
data:
    source: 'houses.csv'   # Odd, but mine.
    target: price
split: {}
features: {plain: {}}
studies:
"""


def upgraded(studies):
    content, notes = upgrade_params((HEAD + studies).encode())
    assert upgrade_params(content) == (content, [])
    assert all(comment in content.decode() for comment in ("# My notes.", "# Odd, but mine."))
    return content.decode(), YAML(typ="safe").load(content)["studies"], "\n".join(notes)


def test_an_unused_setting_is_commented_out_and_no_other_line_changes():
    study = """\
  trees:
    features: plain
    model: xgboost
    {0}dropout: 0.1  # Robust.
    {0}hidden:
    {0}- 8

    {0}schedule:
      # Slowly.
    {0}  kind: cosine
    depth: 3
"""
    text, _, notes = upgraded(study.format(""))
    assert text == HEAD + study.format("# ")
    assert all(f"studies.trees.{key} is now" in notes for key in ("dropout", "hidden", "schedule"))


def test_a_setting_in_braces_is_given_a_line_of_its_own():
    text, studies, _ = upgraded("  a: {features: plain, optimizer: sgd, momentum: 0.9, steps: 5}\n")
    assert studies == {"a": {"features": "plain", "optimizer": "sgd", "steps": 5}}
    assert "# momentum: 0.9" in text


def test_tuning_goes_with_the_last_of_its_settings():
    tune = "    tune:\n      budget: 4\n      settings:\n        hidden: [4, 8]\n"
    _, studies, notes = upgraded(f"  a:\n    features: plain\n    model: linear\n{tune}")
    assert studies == {"a": {"features": "plain", "model": "linear"}}
    assert "studies.a.tune is now commented out" in notes


def test_numbers_are_quoted_and_keep_what_they_name():
    _, studies, notes = upgraded(
        "  2024:\n    features: plain\n    variants: {64: {steps: 5}, deep: }\n"
    )
    assert studies == {
        "2024": {"features": "plain", "variants": {"64": {"steps": 5}, "deep": None}}
    }
    assert "studies.2024 is now in quotes" in notes


def test_aliases_are_written_out_so_that_each_study_is_mended_alone():
    text, studies, notes = upgraded("""\
  a: &shared
    features: plain
    optimizer: momentum
    momentum: 0.8
    steps: &steps 50
    hidden: [8]
  b: *shared
  c:
    <<: *shared
    optimizer: sgd
    batch_size: *steps
""")
    common = {"features": "plain", "steps": 50, "hidden": [8]}
    assert studies["a"] == studies["b"] == common | {"optimizer": "momentum", "momentum": 0.8}
    assert studies["c"] == common | {"optimizer": "sgd", "batch_size": 50}
    assert not set("&*<") & set(text)
    assert "written out" in notes


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ("{features: plain, optimizers: {adam: {stepz: 1}}}", 'unknown setting "stepz"'),
        ("{features: plain, model: absent_package.Forest}", "absent_package"),
        ("{features: plain, optimizers: {absent_package.Fast: {}}}", "absent_package"),
        ("{features: plain, vary: {model: [linear, absent_package.Forest]}}", "absent_package"),
        ("{features: plain, variants: {a: {model: absent_package.Forest}}}", "absent_package"),
        ("{features: plane}", "features"),
        ("{features: [}", "^params.yaml: .*line 8"),
    ],
)
def test_what_no_comment_would_mend_is_left_to_the_user(study, message):
    with pytest.raises(Problem, match=message):
        upgraded(f"  a: {study}\n")
