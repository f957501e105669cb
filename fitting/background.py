"""The sections that need no fit: which ads were seen, and what ads and their statements are like at large."""

from collections import Counter

import numpy as np

from coatt.data.codes import plain_pictures
from coatt.data.codes.codebooks import TOPICS
from coatt.data.codes.coder import in_float32
from coatt.data.labels.splits import FOLDS
from coatt.data.labels.statements import words
from coatt.data.named_arrays import with_prefix
from coatt.data.shipped.fits import Fits, id_number
from coatt.data.store.ads import embeddings
from coatt.data.text.spaces import embed, unit
from coatt.train.heads.stance import tobacco_direction
from coatt.train.models.background import VAGUE

from .sections import Workshop

_AXES = 64
_TOPIC_SLOPE = 3.0  # by which ads are put in topics with no labels
_PRIOR_ADS = 2
_LEAST_ADS = 10  # that use a word, so that no one ad's statements can be told from the counts


def fits(shop: Workshop) -> None:
    numbers = np.array(sorted(map(id_number, shop.without_image)), np.uint32)
    arrays = Fits(np.ones(FOLDS), shop.store.whole("look_hashes"), shop.left_out_by.astype(np.int8), numbers).arrays()
    shop.write("fits", "Hashes of the ads that the weights learned from.", arrays=arrays, encoders=())


def plain(shop: Workshop) -> None:
    about = "What blank pictures, plain photos, ads and cigarette ads look like, from prompts alone."
    shop.write(
        "plain", about, arrays=plain_pictures.directions(shop.embedder) | {"tobacco": tobacco_direction(shop.embedder)}
    )


def pictures(shop: Workshop) -> None:
    ads, topics = in_float32(embeddings(shop.store, range(len(shop.store)))), TOPICS.zero_shot_coder(shop.embedder)
    variances, axes = np.linalg.eigh(np.cov(ads.picture.T))
    chances = topics.probabilities(_TOPIC_SLOPE * topics.deviations(ads))
    by_topic = ads.map(lambda rows: chances.T @ (rows - rows.mean(0)) / (chances.sum(0)[:, None] + _PRIOR_ADS))
    arrays = {
        "mean": ads.picture.mean(0),
        "axes": (axes * np.sqrt(variances.clip(min=0))).T[-_AXES:],
        "other variance": variances[:-_AXES].sum(keepdims=True) / len(variances),
        "vague": unit(shop.embedder.in_picture_space(VAGUE).mean(0, dtype=np.float32)),
        **with_prefix("topics", by_topic._asdict()),
    }
    shop.write(
        "pictures", "The mean and main axes of ads' embeddings, and each topic's mean. No label is used.", arrays=arrays
    )


def word_counts(shop: Workshop) -> None:
    said = [shop.notes.statements[ad] for ad in shop.without_image if ad in shop.notes.statements]
    counts = Counter(word for statements in said for word in set(words(" ".join(statements))))
    common = sorted(word for word, count in counts.items() if count >= _LEAST_ADS)
    arrays: dict[str, np.ndarray] = {
        "words": np.frombuffer(" ".join(common).encode(), np.uint8),
        "counts": np.array([counts[word] for word in common], np.int32),
        "ads": np.array([len(said)], np.int32),
    }
    about = "In how many ads' statements each common word occurs, among the ads with no image."
    shop.write("words", about, arrays=arrays, encoders=["text_encoder"])


def search(shop: Workshop) -> None:
    said = [shop.notes.statements[ad][0] for ad in shop.without_image if ad in shop.notes.statements]
    mean = in_float32(embed(shop.embedder, said)).map(lambda rows: rows.mean(0))
    shop.write("search", "The mean statement about ads whose pictures no weight has seen.", arrays=mean._asdict())
