"""Fit the weights by which the writer chooses a brand, an action, a reason and a claim.

A choice is as good as it is near to the annotators' statements, in the text space.
"""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from rapidfuzz import fuzz

from coatt.data.codes.codebooks import SYMBOLS
from coatt.data.labels.negation import stance_of
from coatt.data.labels.statements import action_and_reason
from coatt.data.shipped.sentences import SECTION, packed
from coatt.data.writing.brands import known_brands, letters
from coatt.data.writing.catalogue import Action, standard_catalogue
from coatt.data.writing.english import tag
from coatt.train.heads.coder_fitting import ridge
from coatt.train.writing.evidence import Evidence
from coatt.train.writing.writer import Reading, Writer

from .logistic import logistic_regression
from .sections import Workshop

Halves = list[tuple[str, str]]  # an ad's actions and reasons
Fit = Callable[[Workshop, Writer, list[Reading], list[Halves]], dict[str, float]]
_ADS_AT_ONCE = 128
_SAME_NAME = 88  # of 100
_TOPIC_SHARE = 0.7
_SHARPNESS = 25  # of the preference for the nearer of two choices


def sentences(shop: Workshop) -> None:
    catalogue = standard_catalogue()
    said = [*(f"I should {action.plain}" for action in catalogue.actions), *catalogue.reasons, *known_brands().values()]
    subjects = [stance_of(text).subject for text in said]
    reasons = (halves[1] for halves in map(action_and_reason, subjects) if halves)
    arrays = packed(sorted({*subjects, *reasons, *SYMBOLS.prompts}), list(SYMBOLS.prompts.values()), shop.embedder)
    about = "The embeddings of the catalogue, the known brands and the symbols. No label is used."
    shop.write(SECTION, about, arrays=arrays, encoders=["encoder"])


def section(about: str) -> Callable[[Fit], Callable[[Workshop], None]]:
    """Make a step of a function that fits once. The section has the function's name."""

    def decorate(fit: Fit) -> Callable[[Workshop], None]:
        @functools.wraps(fit)
        def step(shop: Workshop) -> None:
            fitted = []
            for fifths in shop.fits():
                writer = Writer(standard_catalogue(), fifths.shipped, shop.embedder)
                said = {row: _halves(shop, row) for row in fifths.rows if _halves(shop, row)}
                parts = np.array_split(list(said), -(-len(said) // _ADS_AT_ONCE))
                readings = [ad for rows in parts for ad in writer.read(shop.store, rows)]
                fitted.append(fit(shop, writer, readings, list(said.values())))
            shop.write(fit.__name__, about, fitted)

        return step

    return decorate


def _halves(shop: Workshop, row: int) -> Halves:
    halves = filter(None, map(action_and_reason, shop.notes.statements.get(shop.store.ids[row], ())))
    return [(action.split(maxsplit=2)[-1], reason) for action, reason in halves]  # less "I should"


def _table(evidence: Evidence) -> np.ndarray:
    return np.stack(list(evidence.values()), axis=1).astype(np.float32)


def _names_said(action: str) -> Iterator[str]:
    """The runs of words that an annotator wrote as names."""
    words = action.split()
    is_name = [(word[0].isupper() and not action.isupper()) or not tag(word.lower().strip(".,")) for word in words]
    for start in range(len(words)):
        for last in range(start, min(start + 3, len(words))):
            key = letters("".join(words[start : last + 1]))
            if key in known_brands() or (is_name[start] and is_name[last]):
                yield key


@section("The log odds that a printed name is the ad's brand.")
def brands(_: Workshop, writer: Writer, readings: list[Reading], said: list[Halves]) -> dict[str, float]:
    tables, right = [], []
    for ad, halves in zip(readings, said, strict=True):
        names, evidence = writer.brands.candidates(ad.lines, ad.brand_likeness, ad.warns)
        named = {key for action, _ in halves for key in _names_said(action)}
        if names:
            kinds = list(evidence)
            tables.append(_table(evidence))
            right += [any(fuzz.ratio(letters(name.text), key) >= _SAME_NAME for key in named) for name in names]
    weights, offset = logistic_regression(np.vstack(tables), np.array(right), pull=1)
    return dict(zip(kinds, weights.tolist(), strict=True)) | {"offset": offset}


def _fit_choice(evidence: Sequence[Evidence], nearness: Sequence[np.ndarray]) -> dict[str, float]:
    """Weights under whose softmax each ad's candidates are about as likely as they are near."""
    padded = functools.partial(torch.nn.utils.rnn.pad_sequence, batch_first=True)
    tables = padded([torch.from_numpy(_table(one)) for one in evidence])
    wanted = padded([(_SHARPNESS * torch.from_numpy(near)).softmax(0) for near in nearness])
    absent = padded([torch.zeros(len(near)) for near in nearness], padding_value=-1e4)
    weights = torch.zeros(tables.shape[2], requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        total = (weights.square().sum() - (wanted * (tables @ weights + absent).log_softmax(1)).sum()) / len(tables)
        total.backward()
        return total

    optimiser.step(loss)
    return dict(zip(evidence[0], weights.tolist(), strict=True))


def _mean_vector(shop: Workshop, halves: Halves, which: int) -> np.ndarray:
    return shop.embedder.in_text_space([half[which] for half in halves]).mean(0, dtype=np.float32)


def _particular_reasons(shop: Workshop, chosen: Sequence[Action], said: Sequence[Halves]) -> np.ndarray:
    """Each ad's mean reason, less part of its topic's. A reason that suits every such ad says little of this one."""
    vectors = np.array([_mean_vector(shop, halves, 1) for halves in said])
    topics = np.array([" ".join(action.topics) for action in chosen])
    return vectors - _TOPIC_SHARE * np.array([vectors[topics == topic].mean(0) for topic in topics])


@section("What each cue counts for an action of the catalogue.")
def actions(shop: Workshop, writer: Writer, readings: list[Reading], said: list[Halves]) -> dict[str, float]:
    nearness = [writer.action_vectors @ _mean_vector(shop, halves, 0) for halves in said]
    return _fit_choice([writer.action_evidence(ad, writer.brand(ad)) for ad in readings], nearness)


@section("What each cue counts for a reason of the catalogue.")
def reasons(shop: Workshop, writer: Writer, readings: list[Reading], said: list[Halves]) -> dict[str, float]:
    chosen = [writer.action(ad, writer.brand(ad)) for ad in readings]
    nearness = [
        writer.reason_vectors.text[list(action.reasons)] @ wanted
        for action, wanted in zip(chosen, _particular_reasons(shop, chosen, said), strict=True)
    ]
    return _fit_choice(list(map(writer.reason_evidence, readings, chosen)), nearness)


@section("How much nearer to the annotators' reasons a printed claim is than the stock reason.")
def claims(shop: Workshop, writer: Writer, readings: list[Reading], said: list[Halves]) -> dict[str, float]:
    drafts, tables, gains = list(map(writer.draft, readings)), [], []
    particular = _particular_reasons(shop, [draft.action for draft in drafts], said)
    for draft, wanted, evidence in zip(drafts, particular, writer.claim_evidence(drafts, readings), strict=True):
        if evidence:
            texts = [draft.reason, *(claim.reason for _, claim in draft.claims)]
            stock, *printed = shop.embedder.in_text_space(texts) @ wanted
            kinds = list(evidence)
            tables.append(_table(evidence))
            gains += [near - stock for near in printed]
    table = np.vstack(tables)
    (weights,), _ = ridge(table, np.array(gains)[:, None], strength=1)
    return dict(zip(kinds, weights.tolist(), strict=True)) | {"offset": float(np.mean(gains) - table.mean(0) @ weights)}
