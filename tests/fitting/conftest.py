import shutil

import pytest
from click.testing import CliRunner

from coatt.data.store.reader import Store
from coatt.extract.regions import boxes
from fitting import command, covering


@pytest.fixture(autouse=True)
def own_files(tmp_path, monkeypatch):
    """--write replaces copies, and never the shipped files."""
    monkeypatch.setattr(boxes, "WINDOWS_FILE", shutil.copy(boxes.WINDOWS_FILE, tmp_path / "windows.json"))


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    monkeypatch.setattr(covering, "_STEPS", 100)


@pytest.fixture
def store(feats):
    return Store(feats)


@pytest.fixture
def script(store, monkeypatch):
    """Run a script on `store`, with any changes that the test made to its annotations."""
    monkeypatch.setattr(command, "open_store", lambda path: store)
    return lambda module, *more: CliRunner().invoke(module.main, ["--feats", store.name, *more], catch_exceptions=False)
