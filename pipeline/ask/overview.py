"""What a report says of a whole store: what its ads ask for, which to show, and where coatt is wrong."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ...data.codes.codebooks import TOPICS
from ...data.labels.statements import identity, words
from ...data.store.reader import Store
from ...data.writing.brands import known_brands, letters
from .ad_source import Chosen
from .collection import Selection
from .describe import Description
from .portrait import descriptions
from .resources import Resources
from .surveys import Tally

_MOST_DESCRIBED, _MOST_JUDGED = 500, 300
_CANDIDATES = 8  # for each example
_NO_STATEMENT = re.compile(r"(?i)\b(?:not|n't|isnt) (?:an?|even an|really an) ad|^\W*n/?a\b|not sure|n't (?:tell|know)")
_LEAST_WORDS = 3
_WRONG_BELOW = 0.35  # a cosine in the text space


class Mistakes(NamedTuple):
    labels: dict[int, list[str]]  # by row, the worst first
    judged: int


def actions(resources: Resources) -> Tally:
    """The verbs of what the ads ask for, in a random sample of a large store."""
    store = resources.require_store()
    rows = np.sort(np.random.default_rng(0).permutation(len(store))[:_MOST_DESCRIBED])
    described = descriptions(resources, Chosen(store, rows))
    asked = [one.action.split() for one in described if one.action]
    verbs = Counter(" ".join(action[: 1 + (action[0] == "not")]).lower() for action in asked)
    return Tally("actions", dict(verbs.most_common()), len(described) - len(asked), len(described), True)


def examples(resources: Resources, everything: Selection, count: int) -> list[int]:
    """A clear ad of each topic, from the commonest down, and then the next of each. No two say the same."""
    survey, store = everything.surveys[TOPICS.name], everything.store
    topics = list(survey.tally(everything.rows).counts)[:count]
    by_topic: list[list[int]] = []
    said: dict[int, Description] = {}
    for at in map(survey.names.index, topics):
        rows = np.flatnonzero(survey.marks[:, at])
        rows = rows[np.argsort(-survey.probabilities[rows, at], kind="stable")][
            : _CANDIDATES * -(-count // len(topics))
        ]
        said |= dict(zip(rows.tolist(), descriptions(resources, Chosen(store, rows)), strict=True))
        by_topic.append(sorted(rows.tolist(), key=lambda row: _doubt(said[row], store.printed(row))))
    in_turn = [row for turn in itertools.zip_longest(*by_topic) for row in turn if row is not None]
    first: dict[str | None, int] = {}
    for row in in_turn:
        first.setdefault(said[row].statement, row)
    return list(dict.fromkeys([*first.values(), *in_turn, *everything.rows[:count].tolist()]))[:count]


def _doubt(said: Description, printed: str) -> tuple[bool, int]:
    """What is taken from the print may be misread: a reason, and a name unless it is well known and stands there."""
    reason, printed = said.reason or "", identity(printed)
    is_lifted = '("' not in reason and " ".join(words(reason)[-2:]) in printed
    if not said.brand:
        return is_lifted, 1
    return is_lifted, 0 if letters(said.brand) in known_brands() and identity(said.brand) in printed else 2


def mistakes(resources: Resources) -> Mistakes:
    """Ads whose description is far from every statement that people wrote for them, and names none of their brands."""
    store = resources.require_store()
    labelled = sorted(store.row_of[ad] for ad in store.annotations.statements if ad in store.row_of)
    shuffled = np.random.default_rng(0).permutation(labelled).tolist()
    labels = dict(itertools.islice(((row, said) for row in shuffled if (said := _labels(store, row))), _MOST_JUDGED))
    nearest, judged = {}, 0
    for row, description in zip(
        labels, descriptions(resources, Chosen(store, np.array(list(labels), int))), strict=True
    ):
        if not description.statement:
            continue
        judged += 1
        if not set(words(description.brand or "")) & {word for text in labels[row] for word in words(text)}:
            ours, *theirs = resources.embedder.in_text_space([description.statement, *labels[row]], keep=False)
            nearest[row] = float((np.array(theirs, np.float32) @ ours).max())
    worst_first = sorted(nearest, key=nearest.__getitem__)
    return Mistakes({row: labels[row] for row in worst_first if nearest[row] < _WRONG_BELOW}, judged)


def _labels(store: Store, row: int) -> list[str]:
    """None if anybody doubted that it is an ad, or what it says."""
    said = store.annotations.statements[store.ids[row]]
    return [] if any(map(_NO_STATEMENT.search, said)) else [text for text in said if len(words(text)) >= _LEAST_WORDS]
