"""Say what a store or a model holds."""

from pathlib import Path
from typing import Any

import msgspec

from ...data.store.parts import Method, current_recipes
from ...data.store.reader import Store


def inspect(path: Path | str, verify: bool = False) -> dict[str, Any]:
    """Facts about a store's file or a model's folder. With `verify`, `damage` lists what is wrong."""
    return _model(Path(path)) if Path(path).is_dir() else _store(Store(path, check_shards=not verify), verify)


def _store(store: Store, verify: bool) -> dict[str, Any]:
    notes, ids = store.annotations, set(store.ids)
    facts = {
        "kind": "store",
        "format_version": store.format_version,
        "ads": len(store),
        "ads_with_statements": len(ids & notes.statements.keys()),
        "ads_with_symbol_boxes": len(ids & notes.symbol_boxes.keys()),
        "annotated_ads_without_image": len(notes.annotated() - ids),
        "images": store.origin.images,
        "shards": len(store.shards),
        "bytes": int(store.whole("shard_sizes").sum()) + store.path.stat().st_size,
        "features": list(store.shape("features")),
        "symbols": ", ".join(store.symbols.names),
        "word_vectors": list(store.whole("word_vectors").shape) if "word_vectors" in store else None,
        "networks": msgspec.to_builtins(store.networks),
        "skipped": store.skipped,
        "absent": len(store.listing.absent),
        "outdated_parts": store.origin.method.disagreements(
            Method(store.networks, current_recipes(store.origin.recipes)), store.origin.recipes
        ),
    }
    if verify:
        facts["damage"] = list(store.damage())
        facts["whole"] = not facts["damage"]
    return facts


def _model(folder: Path) -> dict[str, Any]:
    from ...train.checkpoint import read_description, read_weights

    description = read_description(folder)
    return {
        "kind": "model",
        "format_version": description["format_version"],
        "bytes": len(read_weights(folder, description)),  # always checked, since it is small
        "ads_seen": len(description["seen_ads"]),
        "statements": len(description["bank"]),
        "symbols": ", ".join(description["facts"]["symbols"]),
        "settings": description["settings"],
        "training": {key: value for key, value in description["training"].items() if key != "history"},
        "networks": description["networks"],
    }
