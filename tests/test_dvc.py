import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import yaml

from coatt.data.codes.symbols import DEFAULT_SYMBOLS
from coatt.pipeline import Store, compare
from coatt.pipeline.measure.reproduction import ROWS

from .conftest import ROOT
from .stores import stored_images

ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def dvc(*words):
    result = subprocess.run(["dvc", *words], env=os.environ | ENVIRONMENT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def ran(*words):
    """The stages that ran, less the one that always does."""
    return set(re.findall(r"Running stage '(.*)'", dvc(*words))) - {"inputs"}


def stale():
    return json.loads(dvc("status", "--json")).keys() - {"inputs"}


def set_parameters(**groups):
    parameters = yaml.safe_load(Path("params.yaml").read_text())
    for group, values in groups.items():
        parameters[group] = parameters[group] | values if isinstance(values, dict) else values
    Path("params.yaml").write_text(yaml.safe_dump(parameters))


@pytest.fixture
def checkout():
    for name in ("data", "extract", "train", "pipeline", "reproduce", ".dvc"):
        shutil.copytree(
            ROOT / name, name, ignore=shutil.ignore_patterns("work", "tmp", "cache", "dvc.lock", "config.local")
        )
    for name in ("dvc.yaml", "params.yaml", ".dvcignore", ".gitignore"):
        shutil.copy(ROOT / name, name)
    subprocess.run(["git", "init", "--quiet"], check=True)


def test_dvc_repeats_only_what_has_changed(checkout, networks, ads):
    tiny = {part.replace("_", "-"): path for part, path in networks.items()}
    set_parameters(sample={"count": 30}, extract=tiny, train={"epochs": 2}, evaluate={"folds": 1})
    with subprocess.Popen(["dvc", "repro"], env=os.environ | ENVIRONMENT, start_new_session=True) as killed:
        while not Path("work/feats.shards").exists():
            assert killed.poll() is None
            time.sleep(0.05)
        os.killpg(killed.pid, signal.SIGKILL)
    assert ran("repro") == {"extract", "describe", "train", "evaluate", "explain"}  # the sample was finished
    assert Path("work/report.html").exists() and "ranking.model.top1" in dvc("metrics", "show")
    assert "training-history" in dvc("plots", "show", "--json")
    assert ran("repro") == set()

    set_parameters(train={"hops": 1})
    Path("train/loop.py").write_text("edited")
    Path("extract/__pycache__").mkdir(exist_ok=True)
    Path("extract/__pycache__/new.pyc").touch()
    assert stale() == {"describe", "train", "evaluate", "explain"}
    Path("data/tables.py").write_text("edited")
    assert "extract" in stale()

    Path("said.csv").write_text("image,statement\na.jpg,Buy it\n")
    Path("elsewhere").mkdir()
    (ads / "linked").symlink_to("../elsewhere")
    set_parameters(extract={"images": str(ads), "annotations": "said.csv"})
    dvc("repro", "extract")
    assert Store("work/feats.h5").ids == ["a.jpg", "b.jpg", "c.jpg"] and len(stored_images("work/feats.h5")) == 30

    (ads / "a.jpg").touch()
    assert ran("repro", "extract") == set()
    Path("said.csv").write_text("image,statement\na.jpg,Sell it\n")
    assert ran("repro", "extract") == {"extract"} and Store("work/feats.h5").annotations.statements["a.jpg"] == [
        "Sell it"
    ]
    shutil.copy(ads / "a.jpg", "elsewhere")
    assert ran("repro", "extract") == {"extract"} and "linked/a.jpg" in Store("work/feats.h5").ids


@pytest.mark.slow
def test_dvc_runs_to_the_end_with_no_labels(checkout, networks, ads):
    Path("own.txt").write_text("I should rest because it is late\n")
    set_parameters(sample={"count": 1}, extract=networks | {"images": str(ads)}, describe={"catalogue": "own.txt"})
    assert {"describe", "explain"} <= ran("repro")
    assert Path("work/descriptions.csv").read_text().count("I should rest") == 3
    assert "untrained" in Path("work/report.html").read_text()


def test_the_second_pipeline_has_a_stage_for_each_row_and_fold(checkout):
    os.chdir("reproduce")
    stages = dvc("stage", "list", "--name-only").split()
    assert {name.partition("@")[2] for name in stages} - {""} == {f"{row}-{fold}" for row in ROWS for fold in range(5)}
    assert len(stages) == 5 * len(ROWS) + 4


@pytest.mark.slow
def test_the_second_pipeline_trains_its_rows_once(checkout, networks, sample):
    """From files that stand in for the downloads."""
    os.chdir("reproduce")
    shutil.copytree(sample, "work/pitt/ads")
    with zipfile.ZipFile("work/pitt/glove.6B.zip", "w") as archive:
        words = sorted({word for symbol in DEFAULT_SYMBOLS for word in symbol.name.split()})
        archive.writestr("glove.6B.200d.txt", "".join(f"{word} {at} 1\n" for at, word in enumerate(words)))
    set_parameters(extract=networks | {"grid": False}, train={"epochs": 1}, rows=["vse"])
    dvc("commit", "--force", "download")
    assert ran("repro") == {"extract", "table", *(f"train@vse-{fold}" for fold in range(5))}
    assert len(list(Path("work/table/runs").glob("*/*/trial.json"))) == 5
    assert "| VSE |" in Path("work/table/table.md").read_text()
    Path("../train/__pycache__").mkdir(exist_ok=True)
    Path("../train/__pycache__/new.pyc").touch()
    assert ran("repro") == set()
    Path("../train/loop.py").write_text("edited")
    dvc("repro", "inputs")
    assert stale() == {f"train@vse-{fold}" for fold in range(5)}


@pytest.mark.slow
def test_a_sweep_shows_each_settings_validation_score(checkout, networks):
    set_parameters(sample={"count": 40}, extract=networks, evaluate={"folds": 1})
    for words in (["add", "."], ["commit", "--quiet", "--message", "Start"]):
        subprocess.run(["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *words], check=True)
    for margin in (0.1, 0.4):
        settings = [
            "train.variant=vse-coatt",
            f"train.margin={margin}",
            "++train.epochs=2",
            f"evaluate.out=work/{margin}",
        ]
        dvc("exp", "run", "evaluate", "--name", f"margin-{margin}", *(f"--set-param={one}" for one in settings))
    shown = dvc("exp", "show", "--csv", "--drop", ".*", "--keep", "Experiment|train.margin|validation.mean_rank")
    table = pd.read_csv(io.StringIO(shown)).set_index("Experiment").loc[["margin-0.1", "margin-0.4"]]
    assert table["train.margin"].tolist() == [0.1, 0.4]
    assert table["validation.mean_rank"].astype(float).tolist() == pytest.approx(
        compare(["work/0.1", "work/0.4"]).validation.tolist()
    )
