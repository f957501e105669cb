"""Group a store's ads: into the copies of each creative, or into named themes."""

from collections import Counter

import numpy as np
import pandas as pd

from ...data.codes.codebooks import TOPICS
from ...data.codes.coder import in_float32
from ...data.errors import CoattError
from ...data.labels.statements import words
from ...data.store.ads import embeddings
from ...data.store.reader import Store
from ...data.text.spaces import Pair, joined, unit
from .resources import Resources

MOST_THEMES = 200
_TEXT_SHARE = 0.3  # of the print's embedding, beside the picture's
_LEARNED_FROM, _NAMED_FROM, _ADS_AT_ONCE = 20_000, 500, 8192  # creatives: in all, and of each theme
_TOPIC_FROM, _SYMBOL_FROM = 0.2, 0.1  # a mean probability; and one above that of all themes
_NAMING_WORDS, _COMMON_WORD = 3, 0.02
_OF_ADDRESSES = frozenset(("www", "com", "org", "net", "http", "https"))


def copies(resources: Resources) -> pd.DataFrame:
    """Only creatives that occur more than once."""
    first = resources.first_copies
    rows = np.flatnonzero(np.bincount(first)[first] > 1)
    return _table(resources.require_store(), rows, first[rows]).assign(name=None)


def themes(resources: Resources, count: int) -> pd.DataFrame:
    """Copies share a theme, and count once in finding and naming it."""
    store = resources.require_store()
    creatives, creative_of = np.unique(resources.first_copies, return_inverse=True)
    if count > min(len(creatives), MOST_THEMES):
        raise CoattError(f"--themes can be at most {min(len(creatives), MOST_THEMES)} for {store.name}.")
    theme, distance = _clusters(store, creatives, count)
    rows = np.argsort(distance[creative_of], kind="stable")  # the most typical first
    table = _table(store, rows, theme[creative_of][rows])
    members = [creatives[np.unique(creative_of[ads.map(store.row_of)])] for _, ads in table.image.groupby(table.group)]
    names = _names(resources, [ads[:: -(-len(ads) // _NAMED_FROM)] for ads in members])
    return table.assign(name=pd.Index(names)[table.group - 1])


def _table(store: Store, rows: np.ndarray, keys: np.ndarray) -> pd.DataFrame:
    """Groups are numbered from 1, the largest first."""
    _, key_of, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    numbers = np.argsort(-sizes, kind="stable").argsort()[key_of] + 1
    table = pd.DataFrame({"image": pd.Index(store.ids)[rows], "group": numbers})
    return table.sort_values("group", kind="stable", ignore_index=True)


def _clusters(store: Store, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each ad's cluster, and its distance from the middle of that."""
    from sklearn.cluster import KMeans

    def vectors(rows: np.ndarray) -> np.ndarray:
        picture, text = in_float32(embeddings(store, rows))
        return joined(Pair(picture, _TEXT_SHARE * text))

    some = vectors(rows[:: -(-len(rows) // _LEARNED_FROM)])
    mean = some.mean(0) * (len(rows) > 1)
    means = KMeans(count, n_init=max(1, min(10, _LEARNED_FROM // len(some))), max_iter=50, random_state=0).fit(
        unit(some - mean)
    )
    batches = (rows[start : start + _ADS_AT_ONCE] for start in range(0, len(rows), _ADS_AT_ONCE))
    distances = (means.transform(unit(vectors(batch) - mean)) for batch in batches)
    clusters, nearest = zip(*((found.argmin(1), found.min(1)) for found in distances), strict=True)
    return np.concatenate(clusters), np.concatenate(nearest)


def _names(resources: Resources, themes: list[np.ndarray]) -> list[str]:
    """Such as "cars, speed: ford, mustang": its main topics and symbol, then printed words that set it apart."""
    store, of_topics, of_symbols = (
        resources.require_store(),
        TOPICS.coder(resources.shipped, resources.embedder),
        resources.coder,
    )
    topics, symbols = (
        np.array([coder.score_rows(store, rows).mean(0) for rows in themes]) for coder in (of_topics, of_symbols)
    )
    symbols -= symbols.mean(0)
    printed = [Counter(word for row in rows for word in set(words(store.printed(row)))) for rows in themes]
    everywhere, total = sum(printed, Counter[str]()), sum(map(len, themes))
    names: list[str] = []
    for rows, topic, symbol, counts in zip(themes, topics, symbols, printed, strict=True):
        subjects = [of_topics.names[at].replace("_", " ") for at in np.argsort(-topic)[:2] if topic[at] >= _TOPIC_FROM]
        subjects += [of_symbols.names[symbol.argmax()]] if symbol.max() >= _SYMBOL_FROM else []
        worth = {
            word: (count - 1) * np.log(count / len(rows) * total / everywhere[word])
            for word, count in sorted(counts.items())
            if word.isalpha() and len(word) > 2 and word not in _OF_ADDRESSES
            if resources.embedder.word_frequency(word) < _COMMON_WORD
        }
        telling = [word for word in sorted(worth, key=lambda word: -worth[word])[:_NAMING_WORDS] if worth[word] > 0]
        name = ": ".join(filter(None, (", ".join(dict.fromkeys(subjects)), ", ".join(telling)))) or "mixed"
        names.append(f"{name} ({len(names) + 1})" if name in names else name)
    return names
