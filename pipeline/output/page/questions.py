"""The filters of the collection, as an address holds them and as a heading names them."""

from collections.abc import Iterator
from typing import NamedTuple

from werkzeug.datastructures import MultiDict

from ...ask.collection import Filters
from .. import wording

_TEXTS = {"sentence": "about “{}”", "printed": "printing “{}”", "symbol": "with the symbol “{}”"}
COLUMN_PREFIX = "where."
Pairs = list[tuple[str, str]]


class Term(NamedTuple):
    """One filter."""

    pair: tuple[str, str]
    in_words: str


def filters_in(query: MultiDict[str, str]) -> Filters:
    codes = (code.partition(":") for code in query.getlist("has"))
    columns = ((name, value.strip()) for name, value in query.items() if name.startswith(COLUMN_PREFIX))
    return Filters(
        **{name: query.get(name, "").strip() for name in _TEXTS},
        codes=tuple(dict.fromkeys((key, code) for key, _, code in codes)),
        metadata=tuple((name.removeprefix(COLUMN_PREFIX), value) for name, value in columns if value),
        nearest=bool(query.get("nearest")),
    )


def terms_of(filters: Filters) -> Iterator[Term]:
    for name, form in _TEXTS.items():
        if text := getattr(filters, name):
            yield Term((name, text), form.format(text))
    for key, code in filters.codes:
        yield Term(("has", f"{key}:{code}"), f"with the {wording.noun(key)} “{wording.label(code)}”")
    for column, value in filters.metadata:
        yield Term((COLUMN_PREFIX + column, value), f"whose {column} is “{value}”")


def pairs_of(filters: Filters) -> Pairs:
    return [term.pair for term in terms_of(filters)] + [("nearest", "1")] * filters.nearest


def in_words(filters: Filters) -> str:
    """Such as "Ads about “cars”, printing “sale”"."""
    terms = ", ".join(term.in_words for term in terms_of(filters))
    return f"{'The nearest to ads' if filters.nearest else 'Ads'} {terms}" if terms else "All ads"
