"""Seeded random histories of a folder and its store. After every rerun, each rule must hold."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from coatt.data.files import file_checksum
from coatt.data.store import parts
from coatt.extract.jobs import shard_job
from coatt.pipeline import Store

from ...conftest import rerun, run
from ...stores import contents, flip_bit, stored_images

NAMES = [f"{folder}{number}.jpg" for folder in ("", "beer/", "beer/old/", "cars/") for number in (1, 2)]
POSTERS = 7
STEPS = 9


class History:
    """Does what users do, and knows what the store must then hold."""

    def __init__(self, seed, put, monkeypatch):
        self.rng, self.put, self.monkeypatch = random.Random(seed), put, monkeypatch
        self.posters = {}  # by id
        self.statements = {}
        self.finished = set()  # checksums of the images whose work must be there
        self.known = set()  # ids
        self.grid = self.recipe_changed = False
        self.add("keep.jpg", 0)
        for _ in range(4):
            self.add()
        self.label()

    def add(self, ad=None, poster=None):
        ad, poster = ad or self.rng.choice(NAMES), self.rng.randrange(POSTERS) if poster is None else poster
        self.put(Path("ads", ad), poster)
        self.posters[ad] = poster

    def delete(self):
        if self.posters.pop(ad := self.rng.choice(NAMES), None) is not None:
            Path("ads", ad).unlink()

    def unmount(self):
        folder = self.rng.choice(["beer/", "cars/"])
        shutil.rmtree(Path("ads", folder), ignore_errors=True)
        self.posters = {ad: poster for ad, poster in self.posters.items() if not ad.startswith(folder)}

    def label(self):
        """Add a row for an ad that is there, to the table in its top folder or in the root."""
        ad = self.rng.choice(sorted(self.posters))
        if ad not in self.statements:
            self.statements[ad] = [f"I should buy {ad}"]
            table, name = Path("ads/statements.csv"), self.rng.choice([ad, ad.replace("/", "\\"), f"./{ad}"])
            with table.open("a") as stream:
                stream.write(f"image,statement\n{name},{self.statements[ad][0]}\n")

    def save_results(self):
        run("coatt", "rank", "I should not", "--feats", "feats.h5", "--out", "ads/results.csv")

    def damage_the_index(self):
        flip_bit(Path("feats.h5"))
        self.known = set()

    def change_a_recipe(self):
        part = parts.PARTS[self.rng.choice(["embedding", "regions", "printed embedding"])]
        self.monkeypatch.setitem(parts.PARTS, part.name, part._replace(version=part.version + 1))
        self.recipe_changed = True

    def step(self):
        usual = [self.add, self.add, self.delete, self.delete, self.unmount, self.label]
        for action in self.rng.sample(usual, 2):
            action()
        self.rng.choice([self.save_results, self.damage_the_index, self.change_a_recipe, *[lambda: None] * 4])()
        options = self.rng.choice([[], [], [], ["--prune"], ["--grid"]])
        self.grid |= "--grid" in options
        return options


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 60))])
def test_no_history_loses_work_or_moves_a_label(seed, extract, put, feats, monkeypatch):
    monkeypatch.setattr(shard_job, "SHARD_ROWS", 2)
    history, reference = History(seed, put, monkeypatch), contents(feats)
    run(*extract("ads"))
    options, result = [], None
    for _ in range(STEPS):
        store, ids = Store("feats.h5"), sorted(history.posters)
        checksums = {file_checksum(Path("ads", ad)) for ad in ids}
        assert store.ids == ids and ("grid" in store) == history.grid and not list(store.damage())

        plain = contents("feats.h5")
        for name in ("features", "boxes", "embedding", "region_embeddings", "printed_embedding", "look_hashes"):
            expected = reference[name][[history.posters[ad] for ad in ids]]
            np.testing.assert_allclose(plain[name], expected, atol=0.01)
            np.testing.assert_array_equal(store.read(name, range(len(ids))), plain[name])

        said = store.annotations.statements
        assert {ad: said.get(ad) for ad in ids} == {ad: history.statements.get(ad) for ad in ids}

        if result and not history.recipe_changed and not history.grid:
            assert result["computed"].get("embedding", 0) == len(checksums - history.finished)
        history.finished = checksums | (set() if "--prune" in options else history.finished)
        assert stored_images("feats.h5") == history.finished
        if result:
            assert set(result["absent"]) <= history.known - set(ids)
        history.known = set(ids) | (set() if "--prune" in options else history.known)

        options = history.step()
        result = rerun(*options)
