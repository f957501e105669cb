"""Copies among drawn posters. Their embeddings are all alike, so the thumbnails and the print must decide."""

import random

import numpy as np
import pytest
from PIL import Image

from benchmarks import edits
from benchmarks.synthetic import record, text_side, write_store
from coatt.data.labels.annotations import Annotations
from coatt.data.pictures import neighbours
from coatt.data.pictures.copies import first_copies
from coatt.data.pictures.lookalikes import look_hash
from coatt.data.pictures.thumbnails import thumbnail
from coatt.data.text.print_changes import Change, print_change
from coatt.data.text.spaces import unit
from coatt.pipeline import Store
from coatt.train.folds import Folds


@pytest.fixture
def stored(tmp_path):
    def stored(*ads, notes=None):
        """Each is a picture and its print."""
        rng = np.random.default_rng(0)

        def make(at):
            picture, printed = ads[at]
            colours = np.resize(np.median(picture.resize((4, 4)), axis=(0, 1)), 53)
            return record(
                rng,
                thumbnails=thumbnail(picture),
                look_hashes=look_hash(picture),
                printed_text=np.array(printed.encode()),
                embedding=unit(colours).astype(np.float16),
                printed_embedding=np.ones(1, np.float16),
                features=np.zeros((70, 1), np.float16),
            )

        write_store(tmp_path / "feats.h5", [f"{at:03}" for at in range(len(ads))], make, text_side(notes))
        return Store(tmp_path / "feats.h5")

    return stored


def firsts(store):
    return first_copies(store, np.arange(len(store))).tolist()


@pytest.fixture
def posters(sample):
    return [Image.open(sample / f"synthetic-{at:03}.jpg") for at in range(4)]


@pytest.mark.parametrize("edit", edits.EDITS)
def test_each_edit_is_a_copy_and_other_posters_are_not(stored, posters, edit):
    price = " $19.99" * (edit in (edits.priced, edits.all_at_once))
    copies = [(edit(poster, random.Random(at)), f"Made for two{price}") for at, poster in enumerate(posters[:2])]
    assert firsts(stored(*((poster, "Made for two") for poster in posters), *copies)) == [0, 1, 2, 3, 0, 1]


def test_one_template_with_another_picture_or_headline_is_another_creative(stored, posters):
    ads = [(posters[0], "Fresh ideas"), (posters[1], "Fresh ideas"), (posters[0], "Made to last")]
    assert firsts(stored(*((edits.in_template(*ad, template=0), ad[1]) for ad in ads))) == [0, 1, 2]


def test_many_copies_do_not_hide_their_crops(stored, posters):
    crop = edits.cropped(posters[0], random.Random(0))
    assert set(firsts(stored(*[(posters[0], "")] * 15, *[(crop, "")] * 15))) == {0}


def test_a_labelled_crop_stays_in_its_originals_fold(stored, posters):
    notes = Annotations(statements={f"{at:03}": ["I should"] for at in range(3)})
    store = stored((posters[0], ""), (posters[1], ""), (posters[0].crop((50, 50, *posters[0].size)), ""), notes=notes)
    assert Folds(store).first_lookalike.tolist() == [0, 1, 0]


def test_the_index_for_many_ads_finds_near_ones(monkeypatch):
    monkeypatch.setattr(neighbours, "_EXACT_UP_TO", 100)
    rng = np.random.default_rng(0)
    vectors = unit(np.repeat(rng.standard_normal((3000, 200)), 2, 0) + 0.3 * rng.standard_normal((6000, 200)))
    index, ads = neighbours.Neighbours(vectors.astype(np.float16), np.arange(6000)), np.arange(6000)
    found, cosines = index.nearest(ads, 3)
    assert np.mean(found[ads, cosines.argmax(1)] == ads ^ 1) > 0.99
    assert (index.nearest(ads[:9], 3, among=ads[::2])[0] % 2 == 0).all()


@pytest.mark.parametrize(
    ("other", "change"),
    [
        ("Fresh appIes $3.99", Change.NONE),
        ("Fresh apples $3.99 today only", Change.ADDED),
        ("Fresh apples $2.49", Change.PRICE),
        ("Fresh oranges $2.49", Change.WORDS),
        ("Fresh ap only $3.99 $1.50", Change.PRICE),
        ("Fresh apples $3.99 and a mortgage guide for $300", Change.ADDED),
        ("Fresh $3.99 mortgage guide for $300", Change.WORDS),
    ],
)
def test_how_the_print_differs(other, change):
    assert print_change("Fresh apples $3.99", other) == change == print_change(other, "Fresh apples $3.99")
