"""Candidate lists: read from a file, or drawn from a seed."""

import logging
import random
from collections import defaultdict
from collections.abc import Mapping, Set
from pathlib import Path
from typing import NamedTuple

from .. import tables
from ..errors import CoattError
from ..text_files import read_json
from .annotation_files import image_of
from .annotations import Annotations
from .ids import Matcher
from .statements import action_and_reason, checked, identity

log = logging.getLogger(__name__)
TRUE_PER_LIST = 3
SWAPS_PER_LIST = 9
_COLUMNS = tables.Columns(("image", "statement"))


class Candidates(NamedTuple):
    statements: list[str]
    true: list[str] | None = None  # None where the file gives no answers


class Protocol(NamedTuple):
    negatives: int
    same_topic: bool


PROTOCOLS = {"paper": Protocol(47, True), "challenge": Protocol(12, False)}


def read_candidates(path: Path, matcher: Matcher) -> tuple[dict[str, Candidates], dict[str, str]]:
    """The lists of the matcher's ads, and each ad's name as the file spells it."""
    is_table = path.suffix.lower() in tables.SUFFIXES or tables.peek_header(path, _COLUMNS)
    lists = _read_table(path) if is_table else _read_json(path)
    spelling: dict[str, str] = {}
    for name, ad in matcher.match(lists, path).items():
        if ad in matcher.checksums and spelling.setdefault(ad, name) != name:
            raise CoattError(f"{path}: {spelling[ad]} and {name} are the same image. Merge their lists.")
    if not spelling:
        example = next(iter(matcher.checksums))
        raise CoattError(f"None of the ads in {path} is in the store, whose ids look like {example}.")
    if lost := sorted(lists.keys() - spelling.values()):
        log.warning(
            "%d of the %d ads in %s are not in the store: %s.", len(lost), len(lists), path, tables.some_of(lost)
        )
    return {ad: lists[name] for ad, name in spelling.items()}, spelling


def as_json(lists: Mapping[str, Candidates]) -> dict[str, object]:
    """In the form that `read_candidates` takes."""
    return {ad: [true, statements] if true else statements for ad, (statements, true) in lists.items()}


def _read_table(path: Path) -> dict[str, Candidates]:
    lists: dict[str, Candidates] = {}
    for where, row in tables.read_table(path, _COLUMNS):
        if not row["statement"]:
            raise CoattError(f"{where} has no statement. Write one, or delete the row.")
        lists.setdefault(image_of(where, row), Candidates([])).statements.append(checked(row["statement"], where))
    return lists


def _read_json(path: Path) -> dict[str, Candidates]:
    entries = read_json(path)
    form = "{id: [statements]} or {id: [[true statements], [statements]]}"
    if not isinstance(entries, dict):
        raise CoattError(f"{path} must hold {form}.")
    lists = {}
    for name, entry in entries.items():
        paired = isinstance(entry, list) and len(entry) == 2 and all(isinstance(part, list) for part in entry)
        true, statements = entry if paired else (None, entry)
        if not isinstance(statements, list) or not statements:
            raise CoattError(f"{path}, {name}: there is no list of statements. The form is {form}.")
        for statement in statements + (true or []):
            checked(statement, f"{path}, {name}")
        lists[name] = Candidates(statements, _as_listed(true, statements, f"{path}, {name}") if true else None)
    return lists


def _as_listed(true: list[str], statements: list[str], where: str) -> list[str]:
    """The true statements as the list spells them."""
    respelled = {identity(text) for text in true if text not in statements}
    found = [text for text in true if text in statements]
    found += [text for text in statements if respelled and identity(text) in respelled]
    if not found:
        raise CoattError(f"{where}: none of its true statements is in its list. Add one to the list.")
    return found


class NegativePool:
    """Distinct statements to draw negatives from, less those in `banned` (by `identity`)."""

    def __init__(self, annotations: Annotations, banned: Set[str]) -> None:
        self.annotations = annotations
        by_topic: dict[str | None, dict[str, str]] = defaultdict(dict)
        for ad in sorted(annotations.statements):
            for statement in annotations.statements[ad]:
                if (key := identity(statement)) not in banned:
                    by_topic[None].setdefault(key, statement)
                    by_topic[annotations.topics.get(ad)].setdefault(key, statement)
        self._pools = {topic: list(found.items()) for topic, found in by_topic.items()}

    def draw(self, ad: str, protocol: Protocol, seed: int) -> tuple[Candidates, bool]:
        """The ad's list, and whether it keeps to the protocol.

        A topic with too few statements is filled up from all topics. Where even those are too
        few, the list is shorter.
        """
        rng = random.Random(f"{seed} {ad}")
        own = {identity(text): text for text in self.annotations.statements[ad]}
        true = rng.sample(list(own.values()), min(TRUE_PER_LIST, len(own)))
        topic = self.annotations.topics.get(ad) if protocol.same_topic else None
        negatives = self._sample(topic, protocol.negatives, own.keys(), rng)
        as_stated = len(negatives) == protocol.negatives and (topic is not None or not protocol.same_topic)
        negatives |= self._sample(None, protocol.negatives - len(negatives), own.keys() | negatives.keys(), rng)
        statements = true + list(negatives.values())
        rng.shuffle(statements)
        return Candidates(statements, true), as_stated

    def swap_reasons(self, ad: str, seed: int) -> Candidates | None:
        """A true statement among copies of its action with the reasons of other ads of its topic."""
        rng = random.Random(f"{seed} {ad}")
        own = self.annotations.statements.get(ad, [])
        halves = [parts for parts in map(action_and_reason, own) if parts]
        topic = self.annotations.topics.get(ad)
        if not halves or topic is None:
            return None
        action, reason = rng.choice(halves)
        taken = {identity(reason) for _, reason in halves}
        others = map(action_and_reason, self._sample(topic, 3 * SWAPS_PER_LIST, set(map(identity, own)), rng).values())
        reasons = {identity(parts[1]): parts[1] for parts in others if parts and identity(parts[1]) not in taken}
        if len(reasons) < SWAPS_PER_LIST:
            return None
        # The true one is joined anew too, so that its wording gives nothing away.
        statements = [f"{action} because {text}" for text in [reason, *list(reasons.values())[:SWAPS_PER_LIST]]]
        return Candidates(statements, statements[:1])

    def _sample(self, topic: str | None, count: int, taken: Set[str], rng: random.Random) -> dict[str, str]:
        pool = self._pools.get(topic, [])
        drawn = rng.sample(pool, min(len(pool), count + len(taken)))
        return dict([(key, text) for key, text in drawn if key not in taken][:count])
