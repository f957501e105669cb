import shutil

import pytest
from click.testing import CliRunner

from coatt.data.store.reader import Store
from coatt.extract.regions import boxes
from coatt.train.heads import grounding
from coatt.train.models import plus
from fitting import command, covering, gains


@pytest.fixture(autouse=True)
def own_files(tmp_path, monkeypatch):
    """--write replaces copies, and never the shipped files."""
    for module, name in ((boxes, "WINDOWS_FILE"), (plus, "START_FILE"), (grounding, "START_FILE")):
        shipped = getattr(module, name)
        monkeypatch.setattr(module, name, shutil.copy(shipped, tmp_path / shipped.name))


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    monkeypatch.setattr(covering, "_STEPS", 100)
    monkeypatch.setattr(gains, "_MOST_STEPS", 10)


@pytest.fixture
def store(feats):
    return Store(feats)


@pytest.fixture
def script(store, monkeypatch):
    """Run a script on `store`, with any changes that the test made to its annotations."""
    monkeypatch.setattr(command, "open_store", lambda path: store)
    return lambda module, *more: CliRunner().invoke(module.main, ["--feats", store.name, *more], catch_exceptions=False)
