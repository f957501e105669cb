"""The words that the page, the report and their charts share."""

from collections.abc import Sequence

from ..ask.surveys import OWN, Tally

# By a tally's key: its heading, and what one of its codes is called.
_NAMES = {
    "actions": ("What they ask people to do", "action"),
    "topics": ("Topics", "topic"),
    "sentiments": ("Sentiments", "sentiment"),
    "symbols": ("Symbols", "symbol"),
    OWN: ("Your codes", "code"),
}


def heading(key: str) -> str:
    return _NAMES[key][0]


def noun(key: str) -> str:
    return _NAMES[key][1] if key in _NAMES else key


def label(name: str) -> str:
    return name.replace("_", " ")


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def ads(count: int) -> str:
    return f"{count:,} ad{'s' * (count != 1)}"


def series(items: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def the_rest(tally: Tally, shown: int) -> str:
    """What a chart of the first few codes leaves out, so that it accounts for all the ads."""
    name, others = noun(tally.key), list(tally.counts.values())[shown:]
    more = f"{len(others)} more {name}{'s' * (len(others) > 1)}"
    sentences = [
        "" if tally.is_one_choice or not tally.counts else f"An ad may have several {name}s.",
        (f"{more}: {ads(sum(others))}." if tally.is_one_choice else f"{more}, each in at most {ads(others[0])}.")
        if others
        else "",
        f"No {name}: {ads(tally.without)}." if tally.without else "",
    ]
    return " ".join(filter(None, sentences))
