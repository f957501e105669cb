"""Every release must open these files, whole. Never write them again; add a folder for a new version."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from coatt.pipeline import Store
from coatt.train.checkpoint import load_model
from coatt.train.description import read_description

from .conftest import answer

RELEASED = Path(__file__).parent / "released" / "v1"
STATEMENTS = ["I should buy this car because it is fast", "I should rest"]


class FixedSentences:
    """In place of the tiny networks that made the store, which are not kept."""

    def in_picture_space(self, texts):
        return np.sin(np.outer(list(map(len, texts)), np.arange(32))) / 4

    def in_text_space(self, texts):
        return self.in_picture_space(texts)[:, :16]

    def word_frequency(self, word):
        return 0.01


def read_everything():
    store = Store(RELEASED / "feats.h5")
    names = (
        "features",
        "boxes",
        "symbol_scores",
        "embedding",
        "region_embeddings",
        "printed_embedding",
        "pooled",
        "grid",
    )
    numbers = {name: float(np.abs(store.read(name, [0, 1])).sum(dtype=float)) for name in names}
    for name in ("coatt-plus", "vse-coatt"):
        model = load_model(RELEASED / name, read_description(RELEASED / name), FixedSentences())
        with torch.no_grad():
            numbers |= {
                f"{name} {at}": score
                for at, score in enumerate(model.ranker(store, [0, 1], STATEMENTS).flatten().tolist())
            }
        numbers[f"{name} symbols"] = float(model.coder.score_rows(store, [0, 1]).sum())
    return {
        "ids": store.ids,
        "printed": store.printed(0),
        "statements": store.annotations.statements,
        "numbers": numbers,
    }


def test_version_1_opens_and_gives_the_same_results():
    found, expected = read_everything(), json.loads((RELEASED / "expected.json").read_text())
    assert found.pop("numbers") == pytest.approx(expected.pop("numbers"), rel=1e-3, abs=0.02)
    assert found == expected
    assert answer("coatt", "inspect", RELEASED / "feats.h5", "--verify")["whole"]
