"""Put the labels of several files together, each under the id of its ad."""

import logging
from collections.abc import Iterable

from ..tables import some_of
from .annotation_files import Source
from .annotations import Annotations
from .ids import Matcher

log = logging.getLogger(__name__)


def match_source(source: Source, matcher: Matcher) -> dict[str, str]:
    """The key of each name in it."""
    said, before = source.annotations, matcher.memory.annotations

    def says_the_same(name: str, ad: str) -> bool:
        statements = set(said.statements.get(name, ())) & set(before.statements.get(ad, ()))
        boxes = [box for box in said.symbol_boxes.get(name, ()) if box in before.symbol_boxes.get(ad, ())]
        only_a_topic = name not in said.statements and name in said.topics
        votes = name in said.sentiment_votes and said.sentiment_votes[name] == before.sentiment_votes.get(ad)
        return bool(statements or boxes or votes) or (only_a_topic and said.topics[name] == before.topics.get(ad))

    return matcher.match(sorted(said.named()), source.paths[0], says_the_same)


def combine(sources: Iterable[Source], matcher: Matcher) -> Annotations:
    """All the labels, by id."""
    combined = Annotations()
    for source in sources:
        keys = match_source(source, matcher)
        combined.add(source.annotations, keys)
        first, *others = source.paths
        files = ", ".join([str(first), *(path.name for path in others)])
        lost = sorted(name for name in source.annotations.annotated() if keys[name] not in matcher.checksums)
        without_image = f" Their ads with no image here: {len(lost)} ({some_of(lost)})." if lost else ""
        log.info("Labels were %s from %s.%s", "kept" if source.remembered else "read", files, without_image)
    # Of an ad with neither image nor statements, topic and sentiments serve nothing.
    useful = matcher.checksums.keys() | combined.statements.keys()
    combined.topics = {ad: topic for ad, topic in combined.topics.items() if ad in useful}
    combined.topic_votes = {ad: votes for ad, votes in combined.topic_votes.items() if ad in useful}
    combined.sentiment_votes = {ad: votes for ad, votes in combined.sentiment_votes.items() if ad in useful}
    _warn_of_unexpected_matches(matcher)
    return combined


def _warn_of_unexpected_matches(matcher: Matcher) -> None:
    if matcher.elsewhere:
        log.warning(
            "Not matched, since from the table's own folder they lead to other images than the ads of the same names: "
            "%s. If they do mean the ads, put the table among those.",
            some_of(matcher.elsewhere),
        )
    held = [f"{name} for {'an image that is gone' if ad == name else ad}" for name, ad in matcher.held_back.items()]
    if held:
        log.warning(
            "These names now fit other images, and keep the ads that they meant: %s. "
            "To mean the present image, write ./ before the name.",
            some_of(held),
        )
