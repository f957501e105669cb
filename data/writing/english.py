"""What is known of English words, from the lexicons that TextBlob carries: Brill's of tags, and one of sentiment.

Tags are the Penn Treebank's. The first lexicon gives each word its commonest one.
"""

import functools
import re
from collections import defaultdict
from importlib.metadata import distribution
from pathlib import Path
from xml.etree import ElementTree

_SHORT_WORDS = frozenset("a i am an as at be by do go he if in is it me my no of oh ok on or so to tv up us we".split())
# Words that it lacks, being from the 1990s, or that ads use otherwise than newspapers do.
_OWN_TAGS = {
    **dict.fromkeys("app smartphone website laptop internet moisturizer skincare latte yoga".split(), "NN"),
    **dict.fromkeys("apps smartphones websites laptops".split(), "NNS"),
    **dict.fromkeys("vegan yummy crunchy waterproof wireless hydrating radiant cool light fit".split(), "JJ"),
    **dict.fromkeys("like than".split(), "IN"),
    **dict.fromkeys("fast".split(), "JJ"),
}
_VERB_TAGS = ("VB", "VBP", "VBD", "VBN", "VBG", "VBZ")
_NUMBER = re.compile(r"[$€£]?\d+([.,]\d+)*(%|¢|x|st|nd|rd|th)?")
_LEAST_GLUED = 6


def _textblob_file(name: str) -> Path:
    """Importing TextBlob would bring in NLTK, and take over a second."""
    return Path(str(distribution("textblob").locate_file(f"textblob/en/{name}")))


@functools.cache
def _lexicon() -> dict[str, str]:
    lines = _textblob_file("en-lexicon.txt").read_text("utf-8").splitlines()
    entries = (line.split() for line in lines if line and not line.startswith(";;;"))
    return {word: tags for word, tags, *_ in entries} | _OWN_TAGS


@functools.lru_cache(maxsize=2**16)
def tag(word: str) -> str | None:
    """Of a word in lower case. None for a name, and for what is no English word."""
    if _NUMBER.fullmatch(word):
        return "CD"
    if len(word) <= 2 and word not in _SHORT_WORDS:
        return None
    found = _lexicon().get(word, "").partition("|")[0]
    if not found and "-" in word and all(map(tag, word.split("-"))):
        return "JJ"
    return found if found[:1].isalpha() and found not in ("FW", "UH", "NNP", "NNPS", "SYM") else None


def is_plain_word(word: str) -> bool:
    """In the lexicon, or a form of a word that is, such as "smokin" or "refuelling"."""
    stem = re.sub(r"(.)\1?ing?$", r"\1", word)
    return bool(tag(word)) or (len(word) > 5 and stem != word and any(map(tag, (stem, f"{stem}e", f"{word}g"))))


def is_name(word: str) -> bool:
    """Whether the lexicon has it as the name of a person, a place or a firm."""
    return _lexicon().get(word.capitalize()) in ("NNP", "NNPS")


@functools.lru_cache(maxsize=2**16)
def can_be_verb(word: str) -> bool:
    """In its plain form. "taste" is mostly a noun, but "tasted" and "tasting" give it away."""
    stem = word.removesuffix("e")
    forms = (word, f"{stem}ed", f"{stem}ing", f"{word}{word[-1:]}ing")
    return tag(word) in ("VB", "VBP") or (bool(tag(word)) and any(tag(form) in _VERB_TAGS for form in forms[1:]))


def is_disparaging(text: str) -> bool:
    """Whether it denies something, or has more words of blame, such as "bitter", than of praise."""
    said = re.findall(r"(\bno (?:an? )?)?([\w-]+)", text.lower())
    praise = sum(_praise().get(word, 0) * (-0.5 if denial else 1) for denial, word in said)
    return bool(re.search(r"\b(not|never)\b|n't", text)) or praise < 0


@functools.cache
def _praise() -> dict[str, float]:
    """From -1 to 1: the mean over each word's senses."""
    senses = defaultdict(list)
    for word in ElementTree.parse(_textblob_file("en-sentiment.xml")).iter("word"):
        senses[word.attrib["form"]].append(float(word.attrib["polarity"]))
    return {word: sum(values) / len(values) for word, values in senses.items()}


def plain_form(verb: str) -> str:
    """Of a verb in the third person singular."""
    irregular = {"is": "are", "has": "have", "does": "do", "goes": "go", "was": "were", "doesn't": "don't"}
    if verb in irregular:
        return irregular[verb]
    if verb.endswith("ies") and len(verb) > 4:
        return verb[:-3] + "y"
    return verb[:-2] if verb.endswith(("sses", "shes", "ches", "xes")) else verb.removesuffix("s")


def with_article(phrase: str) -> str:
    """ "a" or "an" before it, by its sound: an Audi, an HP, a UPS, a Ford."""
    first = phrase.split()[0]
    spelled_out = first.isupper() and (len(first) <= 3 or not re.search("[AEIOU]", first))
    vowel = first[0] in "AEFHILMNORSX" if spelled_out else re.match(r"(?!uni|eu|us[ae]|one\b)[aeiou8]", first.lower())
    return f"{'an' if vowel else 'a'} {phrase}"


def unglued(word: str) -> list[str]:
    """Two words where the OCR missed the space between them, as in "yourselfhere"; or else the word itself."""
    lower = word.lower()
    if len(word) < _LEAST_GLUED or not word.isalpha() or tag(lower) or is_name(lower):
        return [word]
    cuts = [at for at in range(2, len(word) - 1) if _is_common(lower[:at]) and _is_common(lower[at:])]
    return [word[: cuts[0]], word[cuts[0] :]] if len(cuts) == 1 else [word]


def _is_common(word: str) -> bool:
    """The lexicon's short entries include many that are mere noise."""
    found = tag(word)
    return bool(found) and (len(word) > 3 or found in ("DT", "IN", "CC", "PRP", "PRP$", "TO", "VBZ", "MD"))
