"""Say what a store or a model holds."""

from pathlib import Path
from typing import Literal, NotRequired, TypedDict

import msgspec

from ...data.store.parts import Method, Recipes, current_recipes
from ...data.store.reader import Store
from ...data.store.writing import begun_upgrade
from ...train.description import read_description, read_weights
from ..arguments import as_path, public


class _Facts(TypedDict):
    format_version: int
    bytes: int
    symbols: str
    networks: dict[str, dict[str, object]]
    recipes: Recipes
    damage: NotRequired[list[str]]
    whole: NotRequired[bool]


class StoreFacts(_Facts):
    kind: Literal["store"]
    ads: int
    ads_with_statements: int
    ads_with_symbol_boxes: int
    annotated_ads_without_image: int
    absent: int  # ads of earlier runs that the last one could not see
    pending: int  # images that an unfinished extraction has yet to reach
    images: str
    labels: list[str]  # the files that they were read from
    shards: int
    features: list[int] | None  # the light preset has none
    word_vectors: list[int] | None
    outdated_parts: list[str]  # that the next extraction will compute anew
    skipped: dict[str, str]
    ads_with_unread_print: int


class ModelFacts(_Facts):
    kind: Literal["model"]
    ads_seen: int
    statements: int
    settings: dict[str, object]
    training: dict[str, int]


@public
def inspect(path: Path | str, verify: bool = False) -> StoreFacts | ModelFacts:
    """Facts about a store's file or a model's folder. With `verify`, `damage` lists what is wrong."""
    path = as_path(path, "path")
    facts: StoreFacts | ModelFacts
    if path.is_dir():
        facts, damage = _model(path), []  # a model is small, so it is always checked whole
    else:
        store = Store(path, check_shards=not verify)
        facts, damage = _store(store), list(store.damage()) if verify else []
    if verify:
        facts["damage"], facts["whole"] = damage, not damage
    return facts


def _store(store: Store) -> StoreFacts:
    notes, ids, origin = store.annotations, set(store.ids), store.origin
    wanted = upgrade.origin if (upgrade := begun_upgrade(store)) else origin
    current = Method(wanted.networks, current_recipes(wanted.recipes))
    named = store.text_settings.annotations_place
    return StoreFacts(
        kind="store",
        format_version=store.format_version,
        ads=len(store),
        ads_with_statements=len(ids & notes.statements.keys()),
        ads_with_symbol_boxes=len(ids & notes.symbol_boxes.keys()),
        annotated_ads_without_image=len(notes.annotated() - ids),
        absent=len(store.listing.absent),
        pending=store.pending,
        images=origin.images,
        labels=[named.absolute] if named else store.text_settings.annotation_files,
        shards=len(store.shards),
        bytes=int(store.whole("shard_sizes").sum()) + store.path.stat().st_size,
        features=list(store.shape("features")) if "features" in store else None,
        symbols=", ".join(store.coder.names),
        word_vectors=list(store.whole("word_vectors").shape) if "word_vectors" in store else None,
        outdated_parts=current.disagreements(origin.method, current.recipes),
        recipes=origin.recipes,
        networks=msgspec.to_builtins(origin.networks),
        skipped=store.skipped,
        ads_with_unread_print=len(unread_lines(store)),
    )


def unread_lines(store: Store) -> dict[str, int]:
    """For the ads that have any, the most first."""
    counts = store.whole("unread_lines").tolist() if "unread_lines" in store else []
    return dict(
        sorted(
            ((ad, count) for ad, count in zip(store.ids, counts, strict=False) if count), key=lambda entry: -entry[1]
        )
    )


def _model(folder: Path) -> ModelFacts:
    description = read_description(folder)
    training = description.training
    return ModelFacts(
        kind="model",
        format_version=description.format_version,
        bytes=len(read_weights(folder, description)),
        ads_seen=len(description.seen_ads),
        statements=len(description.bank),
        symbols=", ".join(description.symbols),
        settings=msgspec.to_builtins(description.settings),
        training={"ads": training.ads, "validation_ads": training.validation_ads, "best_epoch": training.best_epoch},
        recipes=description.recipes,
        networks=msgspec.to_builtins(description.networks),
    )
