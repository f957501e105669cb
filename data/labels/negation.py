"""Take a statement's stance apart from its subject."""

import functools
import re
from typing import NamedTuple

from .statements import action_and_reason, tidy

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
