"""Fit an action, a brand and reasons together into grammatical phrases."""

import re

from .catalogue import BRAND, Action
from .english import can_be_verb, plain_form, with_article

_ARTICLE = re.compile(r"\ban? $")


def statement(action: str, reason: str) -> str:
    return f"I should {action} because {reason}"


def action_phrase(action: Action, brand: str | None, product: str = "") -> str:
    """The product is named where one buys "a" brand, as one does a car."""
    if not brand or not action.branded:
        return action.plain
    before, _, after = action.branded.partition(BRAND)
    # Not "the The Economist", nor "an iPhone phone".
    before = before.removesuffix("the ") if brand.startswith("The ") else before
    after = "" if after.strip() and brand.lower().endswith(after.strip().lower()) else after
    if article := _ARTICLE.search(before):
        name = f"{brand} {product}" if product.lower() not in after.lower() else brand
        return before[: article.start()] + with_article(name) + after
    return before + brand + after


def agreeing(reason: str, action: Action) -> str:
    """With "they" for "it", if the action is about "these" things."""
    subject, _, rest = reason.partition(" ")
    verb, _, rest = rest.partition(" ")
    if "these" not in action.plain.split() or subject != "it" or not verb:
        return reason
    if verb not in ("will", "can", "could", "would") and not can_be_verb(plain_form(verb)):
        return reason
    return f"they {plain_form(verb)} {rest}".strip()
