"""Join the print of an ad's scenes. A line that stays, slides or is written out bit by bit stands once, and whole."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from rapidfuzz import fuzz

from ...data.labels.statements import identity
from ...data.pictures.shown import NOWHERE, OwnLine

_EDGE = 0.008  # of the picture's side
_SAME_FROM, _SAME_IF_CUT_FROM = 90, 70  # of 100
_LEAST_OVERLAP = 8  # letters, between two views of a ticker
_MOST_LINES = 400  # past these, comparing each with each would take too long


def each_once(scenes: Sequence[list[OwnLine]]) -> list[OwnLine]:
    found = list(scenes[0])
    for scene in scenes[1:]:
        earlier, known = range(min(len(found), _MOST_LINES)), {line.text for line in found}
        for line in (line for line in scene if line.text not in known):
            joins = ((at, joined) for at in reversed(earlier) if (joined := _as_one(found[at], line)))
            at, joined = next(joins, (len(found), line))
            found[at : at + 1] = [joined]
    if sum(map(bool, scenes)) > 1:  # a whole line may have come to hold several pieces
        found = [
            line for line in found if not _is_cut(line) or not any(_holds(other, line) for other in found[:_MOST_LINES])
        ]
    return found


def _is_cut(line: OwnLine) -> bool:
    return line.box != NOWHERE and (min(line.box[:2]) <= _EDGE or max(line.box[2:]) >= 1 - _EDGE)


def _key(line: OwnLine) -> str:
    return identity(line.text) or line.text


def _holds(whole: OwnLine, part: OwnLine) -> bool:
    return len(_key(whole)) > len(_key(part)) and fuzz.partial_ratio(_key(part), _key(whole)) >= _SAME_FROM


def _as_one(earlier: OwnLine, later: OwnLine) -> OwnLine | None:
    """None if they are two lines."""
    if earlier.box[2] >= 1 - 5 * _EDGE and later.box[0] <= 5 * _EDGE and abs(earlier.box[1] - later.box[1]) < 0.05:
        start, place, size = SequenceMatcher(None, earlier.text, later.text, autojunk=False).find_longest_match()
        if size >= _LEAST_OVERLAP and place <= 3 and start + size >= len(earlier.text) - 3:
            return later._replace(text=earlier.text[:start] + later.text[place:])
    shorter, longer = sorted((later, earlier), key=lambda line: len(_key(line)))
    if _key(longer).startswith(_key(shorter)) or (len(_key(shorter)) > 3 and _key(longer).endswith(_key(shorter))):
        return longer
    if _is_cut(earlier) != _is_cut(later) and fuzz.ratio(_key(earlier), _key(later)) >= _SAME_IF_CUT_FROM:
        return later if _is_cut(earlier) else earlier
    same_numbers = re.findall(r"\d+", earlier.text) == re.findall(r"\d+", later.text)
    return earlier if same_numbers and fuzz.ratio(_key(earlier), _key(later)) >= _SAME_FROM else None
