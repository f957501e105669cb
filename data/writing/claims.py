"""Reword a printed sentence so that it can follow "because".

Only sentences of a few plain forms are taken, and only if every word of them is known. So a claim
is grammatical, and says nothing that the ad does not.
"""

import re
from typing import NamedTuple

from .english import can_be_verb, is_name, plain_form, tag, unglued

FORMS = ("clause", "verb", "adjective", "noun", "command")
_LEAST_WORDS, _MOST_WORDS = 2, 12
_TOKEN = re.compile(r"[$€£]?\w+(?:['.,-]\w+)*[%¢]?|\S")
_MARKS = set("®™©*†\"“”'‘«»•·()!.…°")
_AD_SPEAKS = {
    "you": "I",
    "your": "my",
    "yours": "mine",
    "yourself": "myself",
    "you're": "I'm",
    "you'll": "I'll",
    "you've": "I've",
    "you'd": "I'd",
    "we": "they",
    "us": "them",
    "our": "their",
    "ours": "theirs",
    "ourselves": "themselves",
    "we're": "they're",
    "we'll": "they'll",
    "we've": "they've",
}
# A witness speaks, so that "I" would not be the reader.
_OTHER_VOICES = frozenset(
    "i i'm i've i'll i'd me my mine myself he she him her his he's she's let's please why".split()
)
_SMALL_PRINT = frozenset(
    "click visit call www com inc copyright reserved trademark trademarks photo photography terms conditions "
    "restrictions participating valid expires limit coupon".split()
)
# A command gives a reason only if it promises something.
_PROMISES = frozenset(
    "save get win earn enjoy feel discover find experience explore be look taste live stay keep have protect create "
    "play share express unleash escape relax indulge treat satisfy refresh celebrate drive fly travel capture boost "
    "improve choose reveal transform upgrade reduce fight help give lose go make rule conquer".split()
)
# A bare phrase is a claim only if it praises something.
_PRAISE = frozenset(
    "free extra low great perfect ultimate first only real pure natural fresh unlimited special exclusive instant "
    "total intense rich powerful superior premium amazing delicious long-lasting advanced maximum no finest".split()
)
# One letter for each kind of word, so that a form is a regular expression.
_LETTERS = {
    **dict.fromkeys(("JJ", "JJR", "JJS"), "j"),
    **dict.fromkeys(("RB", "RBR", "RBS"), "r"),
    **dict.fromkeys(("DT", "PDT", "PRP$"), "d"),
    **dict.fromkeys(("IN", "TO", "RP"), "p"),
    **dict.fromkeys(("VB", "VBP"), "v"),
    **dict.fromkeys(("VBN", "VBD"), "e"),
    **dict.fromkeys(("WDT", "WP", "WRB"), "w"),
    "NN": "n",
    "NNS": "s",
    "VBG": "g",
    "VBZ": "z",
    "MD": "m",
    "CC": "c",
    "CD": "1",
    "PRP": "o",
    "EX": "o",
}
_THING = r"(?:d?r?[j1eg](?:[,c]?r?[j1eg])*|d)?[nsN]{1,3}"
_THINGS = rf"{_THING}(?:(?:,?c|,|p){_THING})*"
_QUALITY = r"r{0,2}[je](?:(?:,?c|,)r{0,2}[je])*"
_TAIL = rf"(?:p(?:{_THINGS}|o|1)|pv(?:{_THINGS}|o)?|r)*"
_REST = rf"(?:o?p?(?:{_THINGS}|1)|o)?(?:v?{_QUALITY}|v)?{_TAIL}"
_FINITE = frozenset("is are was were has have can will can't won't isn't aren't doesn't could".split())
_SUBJECT_AND_VERB = frozenset("it's there's that's they're we're you're you'll we'll we've you've".split())
_SUBJECTS = frozenset("it they we you there this nothing everyone everybody nobody everything".split())
_UNFINISHED = "dpcm,w"  # no sentence ends in these
_DEPENDENT = frozenset("if of than that which".split())
_NO_PREDICATE = frozenset("is was says".split())
_WAYS_OF_MAKING = frozenset(
    "made built designed engineered packed filled loaded crafted brewed baked inspired tested".split()
)
_AMOUNTS = frozenset("more less free no extra unlimited maximum total".split())
_COUNTED = frozenset("a an the".split())


class Claim(NamedTuple):
    reason: str
    form: str


def claim_in(sentence: str, brand: str | None = None) -> Claim | None:
    """The reason that a sentence gives, as its reader would put it."""
    words = _words(sentence, brand)
    if not words or not _LEAST_WORDS <= len(words) <= _MOST_WORDS or (_OTHER_VOICES | _SMALL_PRINT).intersection(words):
        return None
    shape = "".join(map(_letter, words))
    if "?" in shape or shape[-1] in _UNFINISHED or len(set(words)) < len(words) - 2 or words[-1].isdecimal():
        return None
    if sentence.isupper() and any(word != brand for word, letter in zip(words, shape, strict=True) if letter == "N"):
        return None  # in capitals, nothing shows where a name such as "Niagara Falls" ends
    text = _as_the_reader(words, shape)
    if _is_clause(words, shape):
        return Claim(text, "clause")
    if _is_predicate(words, shape):
        return Claim(f"it {text}", "verb")
    if _is_quality(words, shape):
        return Claim(f"it is {text}", "adjective")
    if _is_command(words, shape):
        return Claim(f"I can {text}", "command")
    if re.fullmatch(_THINGS + _TAIL, shape) and shape[0] in "dj1" and "N" not in shape and _praises(words):
        is_plural = shape.partition("p")[0][-1] == "s"
        if words[0] in _COUNTED and not is_plural:
            return Claim(f"it is {text}", "noun")
        if is_plural or _AMOUNTS.intersection(words[:2]):  # else the noun may need an article
            return Claim(f"it offers {text}", "noun")
    return None


def is_quotable(sentence: str, brand: str | None = None) -> bool:
    """Whether it is a short saying that was read whole, and without a slip."""
    words = _words(sentence, brand)
    shape = "".join(map(_letter, words))
    if (
        not _LEAST_WORDS < len(words) <= _MOST_WORDS
        or len(set(words)) < len(words) - 1
        or '"' in sentence
        or ".." in sentence
    ):
        return False
    is_ended = sentence.endswith((".", "!"))
    says_something = is_ended or re.search("[vzmo]", shape) or _praises(words)
    has_ragged_end = shape[0] in "c," or words[0] in _DEPENDENT or shape[-1] in _UNFINISHED or sentence.endswith(",")
    return bool(says_something) and not has_ragged_end and "?" not in shape and not _SMALL_PRINT.intersection(words)


def _words(sentence: str, brand: str | None) -> list[str]:
    """In lower case but for names. The brand is one word."""
    sentence = sentence.replace("&", " and ") if not brand or "&" not in brand else sentence
    pieces = re.split(rf"\b({re.escape(brand)})(?![\w'])", sentence, flags=re.IGNORECASE) if brand else [sentence]
    words = []
    for at, piece in enumerate(pieces):
        if at % 2 and brand:
            words.append(brand[0].upper() + brand[1:] if brand.islower() else brand)
            continue
        for word in (part for token in _TOKEN.findall(piece) if token not in _MARKS for part in unglued(token)):
            named = not tag(word.lower()) and len(word) > 3 and word[0].isupper() and is_name(word)
            words.append(word.capitalize() if named else word.lower())
    return words[:-1] if words[-1:] == [","] else words


def _letter(word: str) -> str:
    if word != word.lower():
        return "N"
    if word in _SUBJECT_AND_VERB or word in _SUBJECTS - {"this"}:
        return "o"
    return "," if word == "," else _LETTERS.get(tag(word) or "", "?")


def _is_predicate(words: list[str], shape: str) -> bool:
    """A word in -s may be a noun, as in "treats for cats", unless an object follows it."""
    if words[0] in _NO_PREDICATE or not words[0].endswith("s") or not can_be_verb(plain_form(words[0])):
        return False
    certain = shape[1] in "do" or (shape[0] == "z" and shape[1] != "p")
    return certain and bool(re.fullmatch(_REST, shape[1:]))


def _is_quality(words: list[str], shape: str) -> bool:
    if words[0] in ("now", "only", "more") or words[1] in ("up", "out", "off", "down"):
        return False
    is_adjective = shape[0] != "e" or words[0] in _WAYS_OF_MAKING
    return is_adjective and shape.count("p") <= 1 and bool(re.fullmatch(_QUALITY + _TAIL, shape))


def _is_clause(words: list[str], shape: str) -> bool:
    if words[0] in _SUBJECT_AND_VERB:
        return _is_complement(shape[1:])
    for at, word in enumerate(words[1:], 1):
        pronoun = words[0] in _SUBJECTS and re.fullmatch("r?", shape[1:at])
        if not pronoun and not re.fullmatch(rf"(?:g|{_THINGS}|g{_THINGS})r?", shape[:at]):
            continue
        plural = words[0] in ("they", "we", "you") or shape[:at].rstrip("r")[-1] == "s"
        if word in _FINITE:
            return _is_complement(shape[at + 1 :])
        if pronoun and shape[at] in "ns" and can_be_verb(word if plural else plain_form(word)):
            return plural == (shape[at] == "n") and _is_complement(shape[at + 1 :])
        if shape[at] == ("v" if plural else "z") and re.fullmatch(_REST, shape[at + 1 :]):
            return True
    return False


def _is_complement(shape: str) -> bool:
    """Whether this can be all that follows a clause's first verb. A line that the OCR missed mostly spoils it."""
    return bool(shape.strip("r")) and bool(re.fullmatch(rf"r*(?:[veg]{{1,2}}r?)?{_REST}", shape))


def _is_command(words: list[str], shape: str) -> bool:
    verb = (shape[0] == "v" or shape[1] in "do") and "you" not in words
    return (
        verb and words[0] in _PROMISES and (len(words) > 2 or shape[1] == "1") and bool(re.fullmatch(_REST, shape[1:]))
    )


def _praises(words: list[str]) -> bool:
    return any(word in _PRAISE or word.endswith("%") or tag(word) in ("JJR", "JJS") for word in words)


def _as_the_reader(words: list[str], shape: str) -> str:
    """The ad's "you" becomes "I" or "me", and its "we" becomes "they"."""
    said = [_AD_SPEAKS.get(word, word) for word in words]
    for at in (at for at, word in enumerate(words) if word == "you"):
        before, after = words[at - 1] if at else "", words[at + 1] if at + 1 < len(words) else ""
        is_subject = not before or after in _FINITE or (shape[at - 1] in "dwc," and can_be_verb(after))
        said[at] = "I" if is_subject else "me"
        if is_subject and after in ("are", "were", "aren't"):
            said[at + 1] = {"are": "am", "were": "was", "aren't": "am not"}[after]
    return " ".join(said).replace(" ,", ",")
