"""The annotation files of the Pitt Image Ads data set (Hussain et al., 2017), in both layouts."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..codes.symbols import DEFAULT_SYMBOLS, read_clusters
from ..errors import CoattError
from ..text_files import read_json
from .annotations import Annotations, SymbolBox
from .statements import action_and_reason, checked

log = logging.getLogger(__name__)
PUBLIC_SERVICE_TOPICS = {str(topic) for topic in range(30, 39)}
_UNCLEAR_TOPIC = "39"
_BOX_SCALE = 500
CLUSTERS_FILE = "clustered_symbol_list.json"
# No `_test` file: the challenge's holds candidates with no answers.
_FILE = re.compile(
    r"(qa_combined_action_reason|qa_action|qa_reason|symbols|topics|sentiments)(_train)?\.json", re.IGNORECASE
)
_OBJECT_OF_OBJECTS = re.compile(rb'\{"(?:[^"\\]|\\.)*": \{')


def is_pitt_file(name: str) -> bool:
    return bool(_FILE.fullmatch(name)) or name == CLUSTERS_FILE


def holds_halves(name: str) -> bool:
    """Actions or reasons, which are to be joined item by item."""
    return name.lower().startswith(("qa_action", "qa_reason"))


def is_own_result(path: Path) -> bool:
    """Scores by code may be saved under the name of one of these files, but have objects where they have lists."""
    with path.open("rb") as stream:
        return bool(_OBJECT_OF_OBJECTS.match(stream.read(4096)))


def read_pitt(paths: Sequence[Path]) -> Annotations:
    """What the release's files among `paths` hold."""
    annotations = Annotations()
    annotations.clusters = next((read_clusters(path) for path in paths if path.name == CLUSTERS_FILE), [])
    clusters = annotations.clusters or DEFAULT_SYMBOLS
    symbol_of = {word: symbol.name for symbol in clusters for word in (*symbol.synonyms, symbol.name)}
    halves: dict[str, dict[str, list[str]]] = {"qa_action": {}, "qa_reason": {}}
    for path in paths:
        if not (match := _FILE.fullmatch(path.name)):
            continue
        kind, entries = match[1].lower(), read_json(path)
        if not isinstance(entries, dict) or not all(isinstance(entry, list) for entry in entries.values()):
            raise CoattError(f"{path} must map each image id to a list, as in the Pitt release.")
        for ad, entry in entries.items():
            where = f"{path}, {ad}"
            if kind == "symbols":
                annotations.symbol_boxes[ad] = [_symbol_box(drawn, symbol_of, where) for drawn in entry]
            elif kind == "topics":
                if topic := _topic(entry):
                    annotations.topics[ad] = topic
                    annotations.topic_votes[ad] = [_ids([vote]) for vote in entry]
            elif kind == "sentiments":
                if any(votes := [_ids(chosen) for chosen in entry if isinstance(chosen, list)]):
                    annotations.sentiment_votes[ad] = votes
            elif kind in halves:
                halves[kind][ad] = [checked(text, where) for text in entry]
            else:
                for text in entry[0] if entry and isinstance(entry[0], list) else entry:  # [[true], [candidates]]
                    annotations.add_statement(ad, checked(text, where))
    for ad, actions in halves["qa_action"].items():
        for action, reason in zip(actions, halves["qa_reason"].get(ad, ()), strict=False):
            if action.strip() and reason.strip():
                joined = f"{action.strip().rstrip('.')} {reason}"
                linked = joined if action_and_reason(joined) else f"{action.strip().rstrip('.')} because {reason}"
                annotations.add_statement(ad, linked)
    if bool(halves["qa_action"]) != bool(halves["qa_reason"]):
        log.warning("QA_Action.json and QA_Reason.json are used only together, and %s has one.", paths[0].parent)
    return annotations


def _ids(chosen: list[object]) -> list[int]:
    """Annotators could also write free text."""
    return sorted({int(vote) for vote in map(str, chosen) if vote.isdecimal()})


def _topic(votes: list[object]) -> str | None:
    """The id with most votes; in a tie, the lowest. Free text and "unclear" do not count."""
    ids = Counter(vote for vote in map(str, votes) if vote.isdecimal() and vote != _UNCLEAR_TOPIC)
    return min(ids, key=lambda topic: (-ids[topic], int(topic)), default=None)


def _symbol_box(drawn: Any, symbol_of: dict[str, str], where: str) -> SymbolBox:
    try:
        x1, y1, x2, y2 = (min(max(float(value) / _BOX_SCALE, 0.0), 1.0) for value in drawn[:4])
        labels = [part.strip() for part in drawn[4].lower().split("/")]
    except (TypeError, ValueError, LookupError, AttributeError):
        raise CoattError(f"{where}: a symbol must be [x1, y1, x2, y2, label].") from None
    box = [min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)]
    return SymbolBox(box, sorted({symbol_of[label] for label in labels if label in symbol_of}))
