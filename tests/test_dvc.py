import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from coatt.pipeline import Store
from coatt.pipeline.measure.reproduction import ROWS

from .conftest import ROOT

ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def dvc(*words):
    result = subprocess.run(["dvc", *words], env=os.environ | ENVIRONMENT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def set_parameters(**groups):
    parameters = yaml.safe_load(Path("params.yaml").read_text())
    for group, values in groups.items():
        parameters[group] |= values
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
    assert dvc("repro").count("Running stage") == 4  # the sample was finished
    assert Path("work/report.html").exists() and "ranking.model.top1" in dvc("metrics", "show")
    assert "training-history" in dvc("plots", "show", "--json")
    assert "Running stage" not in dvc("repro")

    set_parameters(train={"hops": 1})
    Path("train/loop.py").write_text("edited")
    Path("extract/__pycache__").mkdir(exist_ok=True)
    Path("extract/__pycache__/new.pyc").touch()
    assert json.loads(dvc("status", "--json")).keys() == {"train", "evaluate"}

    set_parameters(extract={"images": str(ads)})
    dvc("repro", "extract")
    assert Store("work/feats.h5").ids == ["a.jpg", "b.jpg", "c.jpg"]


def test_the_second_pipeline_has_a_stage_for_each_row_and_fold(checkout):
    os.chdir("reproduce")
    stages = dvc("stage", "list", "--name-only").split()
    assert {name.partition("@")[2] for name in stages} - {""} == {f"{row}-{fold}" for row in ROWS for fold in range(5)}
    assert len(stages) == 5 * len(ROWS) + 3
