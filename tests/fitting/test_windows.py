import numpy as np
import pytest
import torch

from coatt.data.files import checksum
from coatt.data.labels.annotations import SymbolBox
from coatt.data.text_files import read_json
from coatt.extract.regions import boxes
from fitting import windows
from fitting.comparison import print_measures
from fitting.constant_files import CREDIT


@pytest.fixture
def ads_with_no_image(store):
    rng = np.random.default_rng(0)
    for number in range(150):
        box = [*rng.uniform(0, 0.4, 2).tolist(), *rng.uniform(0.6, 1, 2).tolist()]
        store.annotations.symbol_boxes[f"absent/{number}.jpg"] = [SymbolBox(box, [])]


def written(script, module, path):
    result = script(module, "--write")
    assert result.exit_code == 0, result.output
    return read_json(path)


def relabel(store, rows):
    for row in rows:
        store.annotations.statements[store.ids[row]] = [f"I should forget number {row}"]
        store.annotations.symbol_boxes[store.ids[row]] = [SymbolBox([0.0, 0.0, 0.3, 0.3], store.coder.names[:1])]


def test_the_windows_are_those_that_the_present_version_of_the_regions_was_made_with():
    assert checksum(boxes.WINDOWS.tobytes()) == "e86edf62e9a1431ec0a6e5c85d0e3d58"


def test_windows_owe_nothing_to_the_stored_ads_or_the_shipped_ones(script, store, ads_with_no_image, monkeypatch):
    first = written(script, windows, boxes.WINDOWS_FILE)
    fitted = torch.tensor(first["windows"])
    assert fitted.shape == (70, 4) and not fitted.is_floating_point() and first["credit"] == CREDIT
    held_out = windows.boxes_without_images(store)[1]
    assert all(shares.mean() > 0.9 for shares in windows.coverage(fitted / 100, held_out).values())
    relabel(store, range(len(store)))
    monkeypatch.setattr(boxes, "WINDOWS", boxes.WINDOWS / 2)
    assert "raise the version of the part `regions`" in script(windows, "--write").output
    assert read_json(boxes.WINDOWS_FILE) == first


def test_nothing_is_written_unless_asked(script, ads_with_no_image):
    before = boxes.WINDOWS_FILE.read_bytes()
    assert "Refitted less shipped" in script(windows).output and boxes.WINDOWS_FILE.read_bytes() == before


def test_a_store_with_no_labels_is_refused(script, store):
    store.annotations.symbol_boxes.clear()
    result = script(windows, "--write")
    assert result.exit_code == 1 and "too few" in result.stderr.lower()


def test_differences_are_paired_by_ad(capsys):
    print_measures({"Hits": np.array([0.0, 0.5])}, {"Hits": np.array([0.25, 0.75])})
    assert "| Hits | 2 | 0.250 | 0.500 | +0.250 (+0.250 to +0.250) |" in capsys.readouterr().out
