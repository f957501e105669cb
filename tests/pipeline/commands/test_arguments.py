"""Every argument is used as the user meant it, in any order, or refused by name."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from coatt.pipeline import Store
from coatt.pipeline.commands import coatt

from ...conftest import COMMANDS, ROOT, answer, refusal, run


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_arguments_changes_nothing(feats, model, sample, seed):
    groups = [["synthetic-003.jpg"], [sample / "synthetic-004.jpg"], ["Buy it"], ["24/7 at shop.example"]]
    groups += [["--feats", feats], ["--model", model], ["--top", 2]]
    expected = answer("coatt", "rank", *(word for group in groups for word in group))
    random.Random(seed).shuffle(groups)
    found = answer("coatt", "rank", *(word for group in groups for word in group))
    assert len(found) == 2 and found.keys() == expected.keys()
    for ad, best in found.items():
        assert best == [entry | {"score": pytest.approx(entry["score"], abs=1e-4)} for entry in expected[ad]]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["rank", "ads", "a car"], "ads is a folder"),
        (
            ["rank", "synthetic-000.jpg", "synthetic-999.jpg", "a car"],
            "synthetic-999.jpg: there is no such file, and no such id",
        ),
        (["rank", "a car", "bank.txt"], "goes with --bank"),
        (["rank", "synthetic-001", "a car"], "names an image"),
        (["symbols", "danger"], "--symbol"),
        (["symbols", "--symbol", "bank.txt"], "goes with --symbols"),
        (["symbols", "--out", ""], "it is empty"),
        (["rank", "a car", "poster.pdf"], "Cannot read poster.pdf"),
        (["rank", "a car", "--preset", "default"], "Leave out --preset"),
        (["rank", "a car", "--bank", "bank.txt"], "not both"),
        (["rank", "a car", "--top", 1, "--top", 2], "--top is given 2 times"),
        *(
            ([command, "--preset", "default"], "Leave out --preset")
            for command in ("symbols", "search", "explain", "serve")
        ),
        (["symbols", "ads"], "ads is a folder"),
        (["symbols", "--bank", "bank.txt", "--json"], "--json has no place"),
        (["search", "ads/a.jpg"], "--like ads/a.jpg"),
        (["search", "a car", "--like", "synthetic-000.jpg"], "either a sentence or --like"),
        (["evaluate", "--candidates", "bank.txt", "--protocol", "paper"], "--protocol draws lists"),
        (["evaluate", "--epochs", 60], "--epochs go with --folds"),
        (["evaluate", "--folds", 2, "--model", "."], "--model or --folds"),
    ],
)
def test_a_slip_is_named(feats, ads, words, cause):
    Path("bank.txt").write_text("a drink\n")
    assert cause in refusal("coatt", *words, "--feats", feats)


def test_explain_uses_top_and_images_or_says_why_not(feats, ads):
    run("coatt", "explain", "synthetic-000.jpg", "synthetic-001.jpg", "--feats", feats, "--top", 1)
    assert len(list(Path("report-figures").iterdir())) == 1
    assert "--feats too" in refusal("coatt", "explain", ads / "a.jpg", "--images", ads)


def test_symbols_from_a_file_join_those_that_are_named(feats):
    Path("mine.csv").write_text("symbol,synonyms\ndanger,cats\n")
    found = answer("coatt", "symbols", "--feats", feats, "--symbols", "mine.csv", "--symbol", "love")[
        "synthetic-000.jpg"
    ]
    usual = answer("coatt", "symbols", "--feats", feats)["synthetic-000.jpg"]
    assert found.keys() == {"danger", "love"} and found["love"] == usual["love"] and found["danger"] != usual["danger"]


def test_a_latin_1_terminal_gets_every_letter_or_its_code(feats):
    command = [Path(sys.executable).with_name("coatt"), "rank", "synthetic-000.jpg", "café 咖", "--feats", feats]
    printed = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "latin-1"}, capture_output=True, check=True)
    assert "café \\u5496" in printed.stdout.decode("latin-1")


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("{variant: vse-coatt, suppression: false, max-ads: null}", {"suppression": False, "max_ads": None}),
        ("{variant: vse-coatt, no-suppression: true, annotations: false}", {"suppression": False}),
        (
            "{without: [regions, whole ad], learning_rate: 5e-3}",
            {"without": ["whole ad", "regions"], "learning_rate": 0.005},
        ),
        ("{without: regions, hops: 0}", {"without": ["regions"], "hops": 0}),
    ],
)
def test_each_entry_of_params_means_what_its_option_means(feats, entries, expected):
    Path("params.yaml").write_text(f"train: {entries}\nmore:\n  epochs: 1\n")
    run("train-coatt", "--feats", feats, "--params", "params.yaml:train", "--params", "params.yaml:more")
    assert answer("coatt", "inspect", "model")["settings"].items() >= (expected | {"epochs": 1}).items()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("train: {hopps: 1}", "no option --hopps"),
        ("train: {hops: [1, 2]}", "takes one value"),
        ("train: {hops: many}", "--hops"),
        ("other: {}", "no section called train"),
        ("train: [", "not valid YAML"),
    ],
)
def test_a_wrong_entry_of_params_is_named(feats, text, cause):
    Path("params.yaml").write_text(text)
    assert cause in refusal("train-coatt", "--feats", feats, "--params", "params.yaml:train")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--hops 1 --without regions --max-ads 20", {"hops": 1, "without": ("regions",), "max_ads": 20}),
        ("--patience 3 --batch-size 9 --learning-rate 0.1", {"patience": 3, "batch_size": 9, "learning_rate": 0.1}),
        (
            "--variant vse-coatt --no-suppression --symbol-source classifier --seed 4",
            {"variant": "vse-coatt", "suppression": False, "symbol_source": "classifier", "seed": 4},
        ),
    ],
)
def test_evaluate_trains_with_its_options(feats, trained, options, expected):
    run("coatt", "evaluate", "--feats", feats, "--folds", 2, "--epochs", 1, *options.split())
    assert [{name: getattr(settings, name) for name in expected} for settings in trained] == [expected] * 2


def test_inspect_prints_what_was_recorded(feats):
    run("train-coatt", "--feats", feats, "--variant", "vse", "--epochs", 1)
    assert re.search(r"learning_rate +0\.0005\n", run("coatt", "inspect", "model").stdout)
    assert re.search(rf"\nads +{len(Store(feats))}\n", run("coatt", "inspect", feats).stdout)
    assert re.search(r"version \d+\.\d+", run("coatt", "--version").stdout)


def test_every_option_is_in_a_test_of_its_command():
    """A reminder for whoever adds one: some file must name both the command and the option."""
    sources = [path.read_text() for path in (ROOT / "tests").rglob("*.py")]
    commands = {name: command for name, command in (COMMANDS | coatt.commands).items() if name != "coatt"}
    sources += [(ROOT / name).read_text() for name in ("dvc.yaml", "reproduce/dvc.yaml")]  # which test_dvc.py runs
    untested = [
        f"{name} {option.opts[0]}"
        for name, command in commands.items()
        for option in command.params
        if option.opts[0].startswith("--") and option.opts[0] != "--json"
        if not any(
            name.removesuffix("-features") in text and flag in text
            for text in sources
            for flag in option.opts + option.secondary_opts
        )
    ]
    assert not untested
