"""A user's own codebook: read it, and make a coder from its descriptions."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..errors import CoattError
from ..labels.statements import checked, tidy
from ..sheets import Frame
from ..shipped.weights import Shipped
from ..tables import Columns, Row, Source, read_list, read_table
from ..text.spaces import Embedder, Pair, Vectors
from ..text_files import read_json
from .codebooks import calibrated
from .coder import Coder, prompt_means
from .sentiments import SENTIMENTS
from .symbols import DEFAULT_SYMBOLS
from .topics import TOPICS

SECTION = "own_codes"  # of the shipped weights
MAX_CODES = 1000
_COLUMNS = Columns(
    ("code",),
    ("description", "choice"),
    {"code": ("code name", "name", "label", "category"), "description": ("definition", "meaning")},
)
_TAKEN_NAMES = ("image", "images", "sample")  # by other columns of a table of coded ads
_HAS_A_WORD = re.compile(r"[^\W\d_]{2}")
_WORTH_OF_THE_REFERENCE = 3  # in codes, beside the codebook's own, in finding the centre
_TEXT_WEIGHT = 0.1


class Code(NamedTuple):
    name: str
    description: str = ""
    choice: str = ""  # an ad has exactly one of the codes that share a choice

    @property
    def key(self) -> str:
        return code_key(self.name)

    def prompts(self) -> list[str]:
        """A name such as "C1" says nothing."""
        name = self.name.replace("_", " ") if _HAS_A_WORD.search(self.name) or not self.description else ""
        texts = list(filter(None, (name, self.description)))
        return [*texts, *(f"an ad for {text}" for text in texts), ": ".join(texts)]


# Ours, written as a user would write them. A user's codes are measured against these.
REFERENCE = {
    "topics": [Code(*entry) for entry in TOPICS.items()],
    "sentiments": [Code(*entry) for entry in SENTIMENTS.items()],
    "symbols": [Code(symbol.name, ", ".join(symbol.synonyms)) for symbol in DEFAULT_SYMBOLS],
}


def code_key(name: str) -> str:
    """The same for the ways in which people spell one code."""
    return tidy(name.replace("_", " "))


def read_codebook(source: Source) -> list[Code]:
    """A table with the column code, and perhaps description and choice; a JSON object; or a list."""
    if isinstance(source, Frame):
        return _codes(read_table(source, _COLUMNS), source)
    if source.suffix.lower() == ".json" and isinstance(found := read_json(source), dict):
        cells = ({"code": name.strip(), "description": text, "choice": ""} for name, text in found.items())
        return _codes((Row(str(source), entry) for entry in cells), source)
    return _codes(_described(read_list(source, "code", _COLUMNS.optional, _COLUMNS.aliases)), source)


def _described(rows: list[Row]) -> list[Row]:
    """Take apart a list in which each line is "code: description"."""
    parts = [row.cells["code"].partition(": ") for row in rows]
    if any(row.cells["description"] for row in rows) or len({name for name, colon, _ in parts if colon}) < len(rows):
        return rows
    return [
        Row(where, cells | {"code": name.strip(), "description": text.strip()})
        for (where, cells), (name, _, text) in zip(rows, parts, strict=True)
    ]


def _codes(rows: Iterable[Row], source: Path | Frame) -> list[Code]:
    codes: dict[str, Code] = {}
    for where, cells in rows:
        if not isinstance(cells["description"], str):
            raise CoattError(f"{where}: the description of {cells['code']} must be text.")
        code = Code(checked(cells["code"], where), checked(cells["description"], where), cells["choice"])
        if not code.key or code.key in _TAKEN_NAMES:
            raise CoattError(f"{where}: a code cannot be called {code.name!r}. Give it another name.")
        if codes.setdefault(code.key, code) != code:
            raise CoattError(f"{where}: the code {code.name} stands twice. Keep one, or rename one.")
    if not 1 <= len(codes) <= MAX_CODES:
        raise CoattError(f"{source} lists {len(codes)} codes. Give between 1 and {MAX_CODES}.")
    return list(codes.values())


def by_choice(codes: Sequence[Code]) -> dict[str, list[int]]:
    """The places of each choice's codes. Those that may overlap stand under the empty name."""
    places: dict[str, list[int]] = {}
    for at, code in enumerate(codes):
        places.setdefault(code.choice, []).append(at)
    if alone := [choice for choice, found in places.items() if choice and len(found) == 1]:
        raise CoattError(
            f"{codes[places[alone[0]][0]].name} is the only code of its choice. A choice needs two or more."
        )
    return places


def reference_means(embedder: Embedder) -> Vectors:
    return prompt_means([code.prompts() for codes in REFERENCE.values() for code in codes], embedder)


def zero_shot_coder(codes: Sequence[Code], reference: Vectors, embedder: Embedder) -> Coder:
    """A codebook's own mean is the best centre, but that of a few codes would cancel them."""
    means = prompt_means([code.prompts() for code in codes], embedder)
    share = len(codes) / (len(codes) + _WORTH_OF_THE_REFERENCE)
    centre = Pair(
        *(share * own.mean(0) + (1 - share) * ours.mean(0) for own, ours in zip(means, reference, strict=True))
    )
    coder = Coder.from_means([code.name for code in codes], means, reference, centre, _TEXT_WEIGHT)
    return replace(coder, one_choice=bool(codes[0].choice))


def own_coder(codes: Sequence[Code], shipped: Shipped, embedder: Embedder) -> Coder:
    """For the codes of one choice, or for those that may overlap."""
    if arrays := shipped.arrays(SECTION):
        coder = zero_shot_coder(codes, Pair(arrays["picture"], arrays["text"]), embedder)
        mean = coder.reference.map(lambda rows: rows.mean(0, keepdims=True))  # all that one spread for all ads needs
        coder = replace(coder, reference=mean, spread=arrays["spread"].item())
    else:
        coder = zero_shot_coder(codes, reference_means(embedder), embedder)
    return calibrated(coder, shipped, SECTION, ", one choice" if coder.one_choice else "")
