from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from coatt.data.codes.codebooks import SYMBOLS, TOPICS
from coatt.data.codes.coder import Coder, Weights, probable_codes
from coatt.data.codes.plain_pictures import are_ads
from coatt.data.codes.votes import sentiment_votes, topic_votes
from coatt.data.labels.annotations import Annotations
from coatt.data.labels.splits import fold_of_id
from coatt.data.pictures.lookalikes import look_hash
from coatt.data.shipped.fits import Fits, id_number
from coatt.data.store.ads import LooseAds
from coatt.data.text.spaces import Pair
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.pipeline import Store

HASHES = np.random.default_rng(0).integers(0, 256, (3, 32), np.uint8)
# An ad of ones has the similarities 1 and 3 to the reference: a mean of 2, and a deviation of 1.
REFERENCE = Pair(np.float32([[1], [3]]), np.zeros((2, 1), np.float32))
CODER = Coder(["a", "b"], Pair(np.float32([[3], [2]]), np.float32([[0.5], [0]])), REFERENCE)


def ads_of(hashes=HASHES[:1], ids=None, printed="", embedding=1):
    same = {
        "embedding": np.full(1, embedding),
        "printed_embedding": np.ones(1),
        "printed_text": np.array(printed.encode()),
    }
    return LooseAds(ids or ["ad"] * len(hashes), [same | {"look_hashes": row} for row in hashes])


def test_scores_worked_out_on_paper():
    assert CODER.score_rows(ads_of(), [0])[0] == pytest.approx([0.5, 1 / (1 + np.e**3)])
    weights = Weights(*map(np.float32, ([[2, 2]], [[[0], [1]]], [[[0], [0.25]]], [[-3, np.log(3) - 1.25]])))
    assert replace(CODER, weights=weights).score_rows(ads_of(), [0])[0] == pytest.approx([0.5, 0.75])
    assert replace(CODER, weights=weights, one_choice=True).score_rows(ads_of(), [0])[0] == pytest.approx([0.25, 0.75])


def test_an_ad_that_taught_the_weights_gets_the_fit_that_never_saw_it():
    known = "7/62717.jpg"
    fits = Fits(np.full(5, 0.2, np.float32), HASHES[:2], np.int8([3, 1]), np.uint32([id_number(known)]))
    recompressed = HASHES[0] ^ np.eye(32, dtype=np.uint8)[:9].sum(0, dtype=np.uint8)
    ads = ads_of([recompressed, HASHES[1], *[HASHES[2]] * 3], ["a", "b", "new", f"train/{known}", "7/1.jpg"])
    coder = replace(
        CODER, weights=Weights.of(CODER.directions, offsets=np.float32([[0], [1], [2], [3], [9]])), fits=fits
    )
    odds = coder.score_rows(ads, range(5))[:, 0].astype(float)
    assert np.log(odds / (1 - odds)) == pytest.approx([3, 1, 3, [0, 1, 2, 3, 9][fold_of_id(known)], 3], abs=0.01)
    assert fits.blind_to(ads, [1, 2]).shares(ads, range(5)).argmax(1).tolist() == [1] * 5
    assert fits.blind_to(ads, [0, 1]) is fits  # no one fit is blind to both


def test_a_blank_picture_has_no_code_unless_something_is_printed_on_it():
    coder = replace(CODER, weights=Weights.of(CODER.directions, offsets=5), blank=np.zeros(1))
    flat = [look_hash(Image.new("RGB", (90, 60), colour)) for colour in ("white", "black")]
    assert not coder.score_rows(ads_of(flat), [0, 1]).any()
    assert coder.score_rows(ads_of(flat, printed="Sale today"), [0, 1]).min() > 0.9
    assert coder.score_rows(ads_of(), [0]).min() > 0.9
    assert not replace(coder, blank=np.ones(1)).score_rows(ads_of(printed="x1"), [0]).any()


@pytest.mark.parametrize(
    ("likeness", "printed", "expected"),
    [
        (0.01, "", True),
        (-0.01, "", False),
        (-0.01, "ke", False),
        (-0.01, "Taste the summer", True),
        (-0.06, "x" * 99, False),
    ],
)
def test_print_makes_up_for_looking_like_a_photo(likeness, printed, expected):
    assert are_ads(ads_of(printed=printed, embedding=likeness), [0], np.ones(1)).tolist() == [expected]


def test_only_likely_codes_are_listed():
    assert probable_codes("abc", np.array([[0.4, 0.1, 0.9], [0.2, 0.1, 0.1]])) == [["c", "a"], []]


def test_a_topic_needs_a_majority_and_a_sentiment_two_votes():
    notes = Annotations(
        topic_votes={"a": [[9], [9], []], "tie": [[1], [2], [39]]}, sentiment_votes={"a": [[1, 30], [1], [4], [], [5]]}
    )
    topics, felt = topic_votes(notes, ["a", "tie", "none"]), sentiment_votes(notes, ["a"])
    assert np.argwhere(topics.marks).tolist() == [[0, list(TOPICS.prompts).index("cars")]]
    assert topics.shares.sum(1) == pytest.approx([2 / 3, 2 / 3, 0])
    assert np.flatnonzero(felt.marks).tolist() == [0] and felt.shares[0, [0, 29]] == pytest.approx([0.4, 0.2])


def test_the_stored_scores_are_those_of_the_descriptions(feats):
    store = Store(feats)
    coder = SYMBOLS.zero_shot_coder(SentenceEmbedder(store.networks))
    np.testing.assert_allclose(coder.score_rows(store, range(60)), store.whole("symbol_scores"), atol=1e-4)
    lengths = coder.directions.map(lambda rows: np.linalg.norm(rows, axis=1).mean())
    assert lengths == pytest.approx((1, 0.07))
