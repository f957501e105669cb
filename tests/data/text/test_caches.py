import os
from pathlib import Path

import numpy as np
import pytest

from coatt.data.text.sentence_cache import SentenceCache
from coatt.data.text.word_vectors import load_word_vectors
from coatt.pipeline import CoattError

TEXTS = ["a" * length for length in range(1, 200)]
EXPECTED = [[len(text)] * 64 for text in TEXTS]


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch):
    monkeypatch.setenv("COATT_CACHE", "cache")


@pytest.fixture
def encode():
    def encode(texts):
        encode.asked += texts
        yield texts, np.array([[len(text)] * 64 for text in texts])

    encode.asked = []
    return encode


def test_a_sentence_is_embedded_once_by_each_encoder(encode):
    for encoder in ("one", "one", "two"):
        assert SentenceCache(encoder).embeddings(["a", "bb", "a"], encode)[:, 0].tolist() == [1, 2, 1]
    assert encode.asked == ["a", "bb", "a", "bb"]


def change_a_vector(path):
    path.write_bytes(path.read_bytes().replace(np.full(64, 7, np.float16).tobytes(), bytes(128)))


@pytest.mark.parametrize(
    "damage", [change_a_vector, lambda path: os.truncate(path, 9000), lambda path: path.write_text("no" * 999)]
)
def test_a_damaged_cache_gives_right_answers_and_mends_itself(encode, damage):
    SentenceCache("one").embeddings(TEXTS, encode)
    damage(SentenceCache("one").path)
    assert SentenceCache("one").embeddings(TEXTS, encode).tolist() == EXPECTED and len(encode.asked) > len(TEXTS)
    encode.asked.clear()
    assert SentenceCache("one").embeddings(TEXTS, encode).tolist() == EXPECTED and not encode.asked


def test_with_no_place_to_write_vectors_are_kept_in_memory(encode):
    Path("cache").write_text("a file, where the folder belongs")
    cache = SentenceCache("one")
    assert cache.embeddings(TEXTS, encode).tolist() == cache.embeddings(TEXTS, encode).tolist() == EXPECTED
    assert encode.asked == TEXTS
    Path("words.txt").write_text("car 1 2\n")
    assert load_word_vectors(Path("words.txt")).words == ["car"]


def test_nan_is_refused_and_not_kept(encode):
    with pytest.raises(CoattError, match="NaN"):
        SentenceCache("one").embeddings(["a"], lambda texts: [(texts, np.full((1, 64), np.nan))])
    assert SentenceCache("one").embeddings(["a"], encode)[0, 0] == 1


def test_cached_word_vectors_that_are_cut_short_are_parsed_again():
    Path("words.txt").write_text("car 1 2\n")
    load_word_vectors(Path("words.txt"))
    os.truncate(next(Path("cache").glob("*.npz")), 100)
    assert load_word_vectors(Path("words.txt")).vectors.tolist() == [[1, 2]]
