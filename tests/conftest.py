import gc
import importlib.util
import json
import logging
import multiprocessing
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from benchmarks import seeded_networks
from coatt.data.sample_folder import draw_sample
from coatt.extract.jobs import shard_job
from coatt.pipeline.commands import coatt
from coatt.pipeline.commands.stages import extract_features, train_coatt
from coatt.pipeline.measure import contenders

from . import shortcuts

ROOT = Path(__file__).parent.parent
COMMANDS = {"coatt": coatt, "extract-features": extract_features, "train-coatt": train_coatt}
os.environ["DVC_NO_ANALYTICS"] = "1"
settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
multiprocessing.set_forkserver_preload(shortcuts.PRELOADED)


def invoke(command, *arguments):
    return CliRunner().invoke(COMMANDS[command], list(map(str, arguments)), catch_exceptions=False)


def run(*words):
    """Run a command that must succeed."""
    result = invoke(*words)
    assert result.exit_code == 0, result.output
    return result


def answer(*words):
    return json.loads(run(*words, "--json").stdout)


def rerun(*more):
    """Update feats.h5 with its own settings, and give the counts."""
    return answer("extract-features", "--out", "feats.h5", *more)


def refusal(*words):
    """Run a command that must fail, and give its one-line error."""
    result = invoke(*words)
    last = result.stderr.splitlines()[-1]
    assert result.exit_code != 0 and last.startswith("Error: "), result.output
    return last


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["COATT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def less_repeated_work():
    gc.freeze()  # each extraction collects garbage, and would go through every library that the tests import
    with pytest.MonkeyPatch.context() as patch:
        if importlib.util.find_spec("openvino"):  # ./run gpu does without
            shortcuts.share_the_ocr(patch)
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def own_messages():
    """A command takes over coatt's logger, and would hide it from a later test's `caplog`."""
    logger = logging.getLogger("coatt")
    logger.handlers, logger.propagate = [], True


@pytest.fixture(scope="session")
def networks(tmp_path_factory):
    return seeded_networks.write_all(tmp_path_factory.mktemp("networks"))


@pytest.fixture(scope="session")
def extract(networks):
    """The words of an extraction with the tiny networks."""
    flags = {f"--{part.replace('_', '-')}": path for part, path in networks.items()} | {"--preset": "small"}

    def words(images, out="feats.h5", *more):
        usual = [word for flag, value in flags.items() if flag not in more for word in (flag, value)]
        return ("extract-features", "--images", images, "--out", out, *usual, *more)

    return words


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample") / "ads"
    draw_sample(folder, 60, seed=0)
    return folder


@pytest.fixture(scope="session")
def feats(sample, extract, own_cache):
    run(*extract(sample, sample.parent / "feats.h5", "--grid"))
    return sample.parent / "feats.h5"


@pytest.fixture(scope="session")
def model(feats):
    run("train-coatt", "--feats", feats, "--out", feats.parent / "model", "--epochs", 3)
    return feats.parent / "model"


@pytest.fixture
def ads(sample):
    """Three ads of a test's own, with no annotations."""
    Path("ads").mkdir()
    for at, name in enumerate("abc"):
        shutil.copy(sample / f"synthetic-{at:03}.jpg", f"ads/{name}.jpg")
    return Path("ads")


@pytest.fixture
def put(sample):
    """Write one of the sample's posters under a name of the test's choosing."""

    def put(name, number):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(sample / f"synthetic-{number:03}.jpg", name)

    return put


@pytest.fixture
def shard_each(monkeypatch):
    monkeypatch.setattr(shard_job, "SHARD_ROWS", 1)


@pytest.fixture
def trained(monkeypatch):
    """The settings of each model that is trained."""
    settings, fit = [], contenders.fit
    monkeypatch.setattr(contenders, "fit", lambda *arguments: settings.append(arguments[2]) or fit(*arguments))
    return settings


@pytest.fixture
def own_feats(feats):
    """A copy of the store, to damage."""
    shutil.copytree(feats.with_suffix(".shards"), "feats.shards")
    return Path(shutil.copy(feats, "feats.h5"))


def pytest_collection_modifyitems(items):
    """The tests with real weights take longest, so the other workers go through the rest meanwhile."""
    items.sort(key=lambda item: not item.get_closest_marker("pretrained"))
