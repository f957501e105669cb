"""The text of statements: limits, comparison and words."""

import functools
import re
import unicodedata

from ..errors import CoattError

MAX_CHARACTERS = 2000
_WORD = re.compile(r"[^\W_]+")
_BECAUSE = re.compile(r"\b(?:because|becuase|becasue|since|so that)\b", re.IGNORECASE)


def checked(statement: object, where: str) -> str:
    """`statement` itself, if it is text within the limit."""
    if not isinstance(statement, str):
        raise CoattError(f"{where}: a statement must be text, not {str(statement)[:40]}.")
    if len(statement) > MAX_CHARACTERS:
        raise CoattError(f"{where}: {statement[:30]!r}... is longer than the limit of {MAX_CHARACTERS} characters.")
    if statement != statement.encode(errors="ignore").decode():
        raise CoattError(f"{where}: {statement[:30]!r} is not valid Unicode. Save it as UTF-8.")
    return statement


def tidy(text: str) -> str:
    """The form that encoders read: lower case, with single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().replace("’", "'").split())


@functools.lru_cache(maxsize=2**16)  # training asks again in every epoch
def words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(tidy(text).replace("'", "")))


def identity(text: str) -> str:
    """Equal for statements that differ only in case, spacing and punctuation."""
    return " ".join(words(text))


def action_and_reason(statement: str) -> tuple[str, str] | None:
    """The two halves of "I should ... because ...", if it has both."""
    parts = [part.strip() for part in _BECAUSE.split(statement, maxsplit=1)]
    return (parts[0], parts[1]) if len(parts) == 2 and all(map(words, parts)) else None
