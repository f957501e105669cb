"""How likely each ad is to carry each code of a codebook, and how far to trust that."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...data.codes.codebooks import NAMED, SYMBOLS
from ...data.codes.coded_rows import Draw
from ...data.codes.coded_tables import nothing_coded, read_coded
from ...data.codes.own_codes import REFERENCE, Code, by_choice, own_coder, read_codebook
from ...data.errors import CoattError
from ...data.tables import Source, some_of
from ...train.agreement import LEAST_EXAMPLES, YES_FROM, agreement
from .ad_source import Chosen
from .coding import Coding, Part
from .resources import Resources

log = logging.getLogger(__name__)
_VALUES_AT_ONCE = 2**19
_ONE_CHOICE = "code"  # as the choice of a whole codebook is called, and so the column that names its codes


def codes_of(resources: Resources, codebook: str | Source, one_choice: bool) -> list[Code]:
    """A `codebook` that is text is the name of one of ours."""
    if isinstance(codebook, str):
        if one_choice:
            raise CoattError(f"--one-choice is for a codebook of your own, and not for the {codebook}.")
        book, described = NAMED[codebook], {code.name: code.description for code in REFERENCE[codebook]}
        names = resources.coder.names if book is SYMBOLS else book.prompts
        return [Code(name, described.get(name, ""), "topic" * book.one_choice) for name in names]
    codes = read_codebook(codebook)
    if one_choice and any(code.choice for code in codes):
        raise CoattError(f"{codebook} says which codes are a choice. Leave out --one-choice, or that column.")
    return [code._replace(choice=_ONE_CHOICE) for code in codes] if one_choice else codes


def open_coding(resources: Resources, codebook: str | Source, coded: Sequence[Source], one_choice: bool) -> Coding:
    """The tables are read before any network is loaded."""
    store, codes = resources.require_store() if coded else resources.store, codes_of(resources, codebook, one_choice)
    choices = by_choice(codes).values()
    verdicts = read_coded(coded, codes, store) if coded and store else nothing_coded(len(codes))
    if isinstance(codebook, str):
        book = NAMED[codebook]
        coder = resources.coder if book is SYMBOLS else book.coder(resources.shipped, resources.embedder)
        parts = [Part(places, coder) for places in choices]
    else:
        parts = [
            Part(places, own_coder([codes[at] for at in places], resources.shipped, resources.embedder))
            for places in choices
        ]
    return Coding([code.name for code in codes], parts, store, verdicts)


def codes_by_ad(coding: Coding, chosen: Chosen) -> Iterator[pd.DataFrame]:
    """Some thousands of ads at a time. There is always one frame."""
    step = _VALUES_AT_ONCE // len(coding.names)
    for start in range(0, len(chosen.rows) or 1, step):
        ads = Chosen(chosen.ads, chosen.rows[start : start + step])
        given = coding.by_coders(*ads)
        values = np.where(np.isnan(given), coding.probabilities(*ads), given)
        order = np.argsort(-values, axis=1, kind="stable")
        is_given = ~np.isnan(np.take_along_axis(given, order, 1)).ravel()
        yield pd.DataFrame(
            {
                "image": pd.Index(ads.ids, dtype=str).repeat(len(coding.names)),
                "code": pd.Index(coding.names)[order.ravel()],
                "probability": np.take_along_axis(values, order, 1).ravel(),
                "source": pd.Index(["model", "coders"])[is_given.astype(int)],
            }
        )


def check(coding: Coding) -> pd.DataFrame:
    if not len(coding.verdicts.rows):
        raise CoattError("--check compares the model with coded ads. Give --coded, or choose ads to code with --next.")
    probabilities, verdicts = coding.cross_validated(), coding.verdicts
    by_model = probabilities >= YES_FROM
    for places in coding.choices:
        by_model[:, places] = probabilities[:, places].argmax(1)[:, None] == np.arange(len(places))
    table = pd.DataFrame(list(map(agreement, by_model.T, verdicts.yeses.T, verdicts.answers.T)))
    table.insert(0, "code", coding.names)
    if few := table.code[~table.enough_examples].tolist():
        log.warning(
            "Codes with too few examples to trust (under %d ads with the code, or without it): %d (%s).",
            *(LEAST_EXAMPLES, len(few), some_of(few)),
        )
    if hard := int((verdicts.draws == Draw.HARD).sum()):
        log.warning("%d of the coded ads were picked for being hard, so the model does better on the others.", hard)
    return table
