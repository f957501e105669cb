"""Take a statement's stance apart from its subject."""

import functools
import re
from typing import NamedTuple

from .statements import action_and_reason, tidy, words

_OPENING = re.compile(
    r"(?P<who>(?:i|we|you|people|one|everyone) )?"
    r"(?:(?P<modal>should|shoud|must|ought to|need to)(?P<nt>n'?t)? (?:(?:really|definitely|probably|try to|also) )*)?"
    r"(?P<no>(?:do not|don'?t|never|not)(?: ever)? )?"
)
# These turn the rest of the action round, and are part of its subject too.
_AGAINST = re.compile(
    r"(?:(?:help )?(?:stop|end|prevent)(?! (?:at|by|in|into|and|for|to|up)\b)|quit|avoid|give up|boycott|oppose|"
    r"refrain from|stay away from|say no to|be against) (?=\w)"
)
_COMMAND = re.compile(r"(?:^|(?<=[.!?] ))(?:don'?t|do not|never|stop|quit)\s[^.!?\n]+", re.IGNORECASE | re.MULTILINE)
_DETERMINERS = frozenset("a an the this these that my your our any".split())


class Stance(NamedTuple):
    subject: str  # the statement without its "not"
    deed: str  # what its action is for or against, such as "smoke"
    sign: int  # 1 for it, -1 against it, 0 if the text asks for nothing


@functools.lru_cache(maxsize=2**16)
def stance_of(statement: str) -> Stance:
    text = tidy(statement)
    opening = _OPENING.match(text)
    assert opening, "all of its parts are optional"
    rest, denials = text[opening.end() :], bool(opening["nt"]) + bool(opening["no"])
    deed = (action_and_reason(rest) or (rest,))[0].rstrip(".,!")
    if against := _AGAINST.match(deed):
        deed = deed[against.end() :]
    if not deed or not (opening["modal"] or against or (denials and opening["no"] != "not ")):
        return Stance(text, text, 0)
    kept = text[: opening.start("no")] if opening["no"] else text[: opening.end()]
    if opening["nt"]:
        kept = kept[: opening.start("nt")] + kept[opening.end("nt") :]
    return Stance(kept + rest, deed, (-1) ** (denials + bool(against)))


def opposite(action: str) -> tuple[str, bool] | None:
    """Of "I should ..." or "I should not ..."; and whether the action has the "not"."""
    text, stance = tidy(action), stance_of(action)
    if not stance.sign or not stance.subject.startswith("i should "):
        return None
    is_denial = stance.subject != text
    return stance.subject if is_denial else text.replace("should", "should not", 1), is_denial


def gist(deed: str) -> tuple[str, ...]:
    """Two deeds with the same gist are taken to be one, as "vote for Smith" and "vote for this candidate" are."""
    return tuple(word for word in words(deed) if word not in _DETERMINERS)[:2]


def forbidden_in(printed: str) -> set[tuple[str, ...]]:
    """The gists of what an ad tells its reader not to do, in so many words."""
    sentences = (found[0] for found in _COMMAND.finditer(printed.replace("’", "'")))
    return {gist(stance.deed) for stance in map(stance_of, sentences) if stance.sign < 0}
