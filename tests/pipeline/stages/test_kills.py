"""Kill each stage at seeded moments. A moment is a count of the product's own function calls and returns."""

import json
import multiprocessing
import os
import random
import shutil
import signal
import sys
from pathlib import Path

import pytest

from coatt.extract.jobs import shard_job
from coatt.pipeline import Store
from coatt.train import loop

from ...conftest import answer, invoke, run
from ...stores import assert_same_store

KILLS = [6, pytest.param(50, marks=pytest.mark.slow)]
WATCHED = (
    "coatt.data.files",
    "coatt.data.store.index",
    "coatt.data.store.shards",
    "coatt.extract.jobs.shard_job",
    "coatt.train",
)


def run_until(words, folder, cache, moment, signal_number, moments):
    """In a child process. With no moment, it lists for each one whether a file was being published."""
    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs start out ignoring it
    os.environ["COATT_CACHE"] = cache
    shard_job.SHARD_ROWS, loop.SAVE_SECONDS = 1, 0
    publishing = []

    def step(frame, event, _):
        watched = event == "return" and frame.f_globals.get("__name__", "").startswith(WATCHED)
        if watched and not frame.f_code.co_name.startswith(("<", "checksum")):  # those would crowd out the rest
            publishing.append(frame.f_code.co_name in ("publishing", "publish", "_add_parts", "reserve", "write_shard"))
            if len(publishing) == moment:
                os.kill(os.getpid(), signal_number)

    sys.setprofile(step)
    status = invoke(*words).exit_code
    sys.setprofile(None)
    Path(moments).write_text(json.dumps(publishing))
    os._exit(status)


def in_child(words, moment=None, signal_number=signal.SIGKILL):
    context = multiprocessing.get_context("forkserver")
    child = context.Process(
        target=run_until, args=(words, os.getcwd(), os.environ["COATT_CACHE"], moment, signal_number, "moments.json")
    )
    child.start()
    child.join(180)
    child.kill()  # a hung child fails its test instead of stalling the run
    return child.exitcode


def kills(words, count, reset):
    """Make a clean run, then yield after each killed one. Half die while publishing; every fifth gets Ctrl-C."""
    reset()
    assert in_child(words) == 0
    yield "clean"
    publishing, rng = json.loads(Path("moments.json").read_text()), random.Random(0)
    delicate = [at for at, flag in enumerate(publishing, 1) if flag]
    for number in range(count):
        reset()
        moment = rng.choice(delicate) if number % 2 else rng.randrange(1, len(publishing))
        interrupt = number % 5 == 4
        assert in_child(words, moment, signal.SIGINT if interrupt else signal.SIGKILL) == (
            130 if interrupt else -signal.SIGKILL
        )
        yield "killed"


def replace_folder(source, target):
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)


@pytest.mark.parametrize("count", KILLS)
def test_a_killed_extraction_goes_on_to_the_clean_result(ads, extract, sample, count):
    run(*extract(ads, "before/feats.h5"))
    for at in range(10, 13):
        shutil.copy(sample / f"synthetic-{at:03}.jpg", ads / f"new{at}.jpg")
    words = extract(ads, "now/feats.h5")
    for outcome in kills(words, count, lambda: replace_folder("before", "now")):
        if outcome == "clean":
            replace_folder("now", "clean")
            continue
        assert len(Store("now/feats.h5")) in (3, 4, 5, 6) and not list(Store("now/feats.h5").damage())
        finished = len(list(Path("now/feats.shards").glob("*.h5"))) - 1
        assert f"{3 - finished} stored" in run(*words).stdout
        assert_same_store("now/feats.h5", "clean/feats.h5")
        assert not list(Path("now").rglob("*.coatt-draft"))


@pytest.mark.parametrize("count", KILLS)
@pytest.mark.parametrize("variant", ["vse-coatt", "coatt-plus"])
def test_a_killed_training_goes_on_to_the_clean_result(feats, model, variant, count):
    words = ("train-coatt", "--feats", feats, "--variant", variant, "--epochs", 4, "--batch-size", 16)
    resumed = 0
    for outcome in kills(words, count, lambda: replace_folder(model, "model")):
        if outcome == "clean":
            clean = Path("model/model.json").read_text()
            continue
        run("coatt", "inspect", "model", "--verify")
        resumed += "Going on from" in run(*words).stderr
        assert Path("model/model.json").read_text() == clean
        (kept,) = Path("model/earlier").iterdir()
        assert answer("coatt", "inspect", kept) == answer("coatt", "inspect", model)
    assert resumed
