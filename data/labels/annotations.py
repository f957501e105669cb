"""What people said about ads: statements, topics and boxes around symbols."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..codes.symbols import Symbol
from .ids import match_ids


class SymbolBox(NamedTuple):
    box: Sequence[float]  # x1, y1, x2, y2, from 0 to 1
    symbols: Sequence[str]  # empty where the annotator's label is in no cluster


@dataclass
class Annotations:
    """Keyed by image id. Ads with no image stay, since their statements serve as negatives."""

    statements: dict[str, list[str]] = field(default_factory=dict)
    topics: dict[str, str] = field(default_factory=dict)
    symbol_boxes: dict[str, list[SymbolBox]] = field(default_factory=dict)
    clusters: list[Symbol] = field(default_factory=list)  # the annotators' labels that make up each symbol

    def add_statement(self, ad: str, statement: str) -> None:
        statement = " ".join(statement.split())
        if statement and statement not in self.statements.get(ad, ()):
            self.statements.setdefault(ad, []).append(statement)

    def symbols(self, ad: str) -> set[str]:
        return {symbol for drawn in self.symbol_boxes.get(ad, ()) for symbol in drawn.symbols}

    def annotated(self) -> set[str]:
        return self.statements.keys() | self.symbol_boxes.keys()

    def matched(self, ids: Sequence[str], source: object) -> "Annotations":
        """A copy keyed by `ids` wherever a name fits one."""
        found = match_ids(sorted(self.annotated() | self.topics.keys()), ids, source)
        result = Annotations(clusters=self.clusters)
        for name, statements in self.statements.items():
            for statement in statements:
                result.add_statement(found.get(name, name), statement)
        for name, boxes in self.symbol_boxes.items():
            result.symbol_boxes.setdefault(found.get(name, name), []).extend(boxes)
        for name, topic in self.topics.items():
            if name in found or name in self.statements:
                result.topics[found.get(name, name)] = topic
        return result

    def to_json(self) -> str:
        return json.dumps(vars(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Annotations":
        parts = json.loads(text)
        boxes = {ad: [SymbolBox(*box) for box in drawn] for ad, drawn in parts["symbol_boxes"].items()}
        clusters = [Symbol(name, tuple(labels)) for name, labels in parts["clusters"]]
        return cls(parts["statements"], parts["topics"], boxes, clusters)
