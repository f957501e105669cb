"""What people said about ads: statements, topics, sentiments and boxes around symbols."""

import json
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..codes.symbols import Symbol


class SymbolBox(NamedTuple):
    box: list[float]  # x1, y1, x2, y2, from 0 to 1
    symbols: list[str]  # empty where the annotator's label is in no cluster


@dataclass
class Annotations:
    """Keyed by image id. Ads with no image stay, since their statements serve as negatives."""

    statements: dict[str, list[str]] = field(default_factory=dict)
    topics: dict[str, str] = field(default_factory=dict)
    symbol_boxes: dict[str, list[SymbolBox]] = field(default_factory=dict)
    clusters: list[Symbol] = field(default_factory=list)  # the annotators' labels that make up each symbol
    # Pitt's: each annotator's choice, by the ids of the data set's lists.
    topic_votes: dict[str, list[list[int]]] = field(default_factory=dict)
    sentiment_votes: dict[str, list[list[int]]] = field(default_factory=dict)

    def add_statement(self, ad: str, statement: str) -> None:
        statement = " ".join(statement.split())
        if statement and statement not in self.statements.get(ad, ()):
            self.statements.setdefault(ad, []).append(statement)

    def symbols(self, ad: str) -> set[str]:
        return {symbol for drawn in self.symbol_boxes.get(ad, ()) for symbol in drawn.symbols}

    def marks(self, ads: Sequence[str], symbols: Sequence[str]) -> np.ndarray:
        """Ads x symbols: 1 where the annotators named the symbol."""
        marks = [[symbol in named for symbol in symbols] for named in map(self.symbols, ads)]
        return np.array(marks, np.float32).reshape(len(ads), len(symbols))

    def annotated(self) -> set[str]:
        return self.statements.keys() | self.symbol_boxes.keys()

    def named(self) -> set[str]:
        return self.annotated() | self.topics.keys() | self.sentiment_votes.keys()

    def add(self, other: "Annotations", keys: Mapping[str, str]) -> None:
        """Take in what `other` says of the ads in `keys`, each under the key that stands for it there."""
        for name, ad in keys.items():
            for statement in other.statements.get(name, ()):
                self.add_statement(ad, statement)
            if name in other.symbol_boxes:
                self.symbol_boxes.setdefault(ad, []).extend(other.symbol_boxes[name])
            if name in other.topics:
                self.topics.setdefault(ad, other.topics[name])
            if name in other.topic_votes:
                self.topic_votes.setdefault(ad, other.topic_votes[name])
            if name in other.sentiment_votes:
                self.sentiment_votes.setdefault(ad, other.sentiment_votes[name])
        self.clusters = self.clusters or other.clusters

    def without(
        self, statements_of: Container[str], boxes_of: Container[str], topics_of: Container[str]
    ) -> "Annotations":
        return Annotations(
            {ad: said for ad, said in self.statements.items() if ad not in statements_of},
            {ad: topic for ad, topic in self.topics.items() if ad not in topics_of},
            {ad: drawn for ad, drawn in self.symbol_boxes.items() if ad not in boxes_of},
            self.clusters,
            {ad: votes for ad, votes in self.topic_votes.items() if ad not in topics_of},
            self.sentiment_votes,
        )

    def to_json(self) -> str:
        return json.dumps(vars(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Annotations":
        parts = json.loads(text)
        boxes = {ad: [SymbolBox(*box) for box in drawn] for ad, drawn in parts["symbol_boxes"].items()}
        clusters = [Symbol(name, tuple(labels)) for name, labels in parts["clusters"]]
        return cls(**parts | {"symbol_boxes": boxes, "clusters": clusters})
