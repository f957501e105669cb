"""Seeded random histories of a folder and its store. After every rerun, each rule must hold."""

import random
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
STEPS = 9


class History:
    """Does what users do, and knows what the store must then hold."""

    def __init__(self, seed, put, monkeypatch):
        self.rng, self.put, self.monkeypatch = random.Random(seed), put, monkeypatch
        self.posters = {}  # by id
        self.away = {}  # the same, for those that were deleted
        self.unused = list(range(60))
        self.statements = {}  # by poster, since a label belongs to a picture
        self.names_in_table = set()
        self.finished = set()  # checksums of the images whose work must be there
        self.known = set()  # posters
        self.grid = self.recipe_changed = False
        for ad in ["keep.jpg", *self.rng.sample(NAMES, 4)]:
            self.place(ad, self.unused.pop())
        self.label()

    def place(self, ad, poster):
        self.put(Path("ads", ad), poster)
        self.posters[ad] = poster

    def remove(self, ad):
        Path("ads", ad).unlink()
        return self.posters.pop(ad)

    def some_ads(self, count):
        return self.rng.sample(sorted(self.posters.keys() - {"keep.jpg"}), min(count, len(self.posters) - 1))

    def add(self):
        """Under a name that was never used."""
        self.place(f"{self.rng.choice(['', 'beer/', 'wine/'])}new{len(self.unused)}/1.jpg", self.unused.pop())

    def delete(self):
        self.away |= {ad: self.remove(ad) for ad in self.some_ads(1)}

    def unmount(self):
        folder = self.rng.choice(["beer/", "cars/"])
        self.away |= {ad: self.remove(ad) for ad in list(self.posters) if ad.startswith(folder)}

    def bring_back(self):
        while self.away:
            self.place(*self.away.popitem())

    def rename(self):
        for ad in self.some_ads(1):
            self.place(f"renamed/{self.unused.pop()}.jpg", self.remove(ad))

    def swap(self):
        ads = self.some_ads(2)
        for ad, poster in zip(ads, [self.remove(ad) for ad in ads][::-1], strict=True):
            self.place(ad, poster)

    def label(self):
        """Add a row for an ad that has none, under a name that the table does not have yet."""
        ad = self.rng.choice(sorted(self.posters))
        if self.posters[ad] not in self.statements and ad not in self.names_in_table:
            self.statements[self.posters[ad]] = [f"I should buy number {self.posters[ad]}"]
            self.names_in_table.add(ad)
            name = self.rng.choice([ad, ad.replace("/", "\\"), f"./{ad}"])
            with open("ads/statements.csv", "a") as stream:
                stream.write(f"image,statement\n{name},{self.statements[self.posters[ad]][0]}\n")

    def save_results(self):
        run("coatt", "rank", "I should not", "--feats", "feats.h5", "--out", "ads/results.csv")

    def damage_the_index(self):
        flip_bit(Path("feats.h5"))

    def change_a_recipe(self):
        part = parts.PARTS[self.rng.choice(["embedding", "regions", "printed embedding"])]
        self.monkeypatch.setitem(parts.PARTS, part.name, part._replace(version=part.version + 1))
        self.recipe_changed = True

    def step(self):
        for action in self.rng.sample(
            [self.add, self.delete, self.unmount, self.bring_back, self.rename, self.swap], 2
        ):
            action()
        self.label()
        self.rng.choice([self.save_results, self.damage_the_index, self.change_a_recipe, *[lambda: None] * 4])()
        options = self.rng.choice([[], [], [], ["--prune"], ["--grid"]])
        self.grid |= "--grid" in options
        return options


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 60))])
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
        assert {ad: said.get(ad) for ad in ids} == {ad: history.statements.get(history.posters[ad]) for ad in ids}

        if result and not history.recipe_changed and not history.grid:
            assert result["computed"].get("embedding", 0) == len(checksums - history.finished)
        history.finished = checksums | (set() if "--prune" in options else history.finished)
        assert stored_images("feats.h5") == history.finished
        history.known = set(history.posters.values()) | (set() if "--prune" in options else history.known)
        if result:
            assert len(result["absent"]) == len(history.known) - len(ids)

        options = history.step()
        result = rerun(*options)
