"""Write a store as other programs take it: a file of regions for each ad, the folds, and the lists to rank."""

import json
import re
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from tqdm import tqdm

from ...data.errors import CoattError
from ...data.files import publish, publishing, sole_writer
from ...data.labels.candidates import PROTOCOLS, as_json
from ...data.labels.splits import FOLDS
from ...data.process import usable_cores
from ...data.store.reader import Store
from ...data.text_files import read_text
from ...train.folds import Folds
from ..arguments import as_path, optional_count, public
from ..measure.lists import ListSource
from ..opening import open_store

_TABLE, _STATEMENTS = "ads.json", "statements.json"
_COLUMNS = ["image", "file", *(f"fold_{fold}" for fold in range(FOLDS))]
_OWN_TABLE = re.compile(r'\.npz", "splits": \[')
_COMPRESSED_TO = 0.6


@public
def export(feats: Path | str, out: Path | str, *, seed: int = 0) -> pd.DataFrame:
    """Gives a frame with each ad's file, and its split in each fold. `seed` is that of the lists."""
    store, out = open_store(feats), as_path(out, "out")
    store.read("features", [])  # a store of the light preset says what to do first
    if "picture_sizes" not in store:
        raise CoattError(f"{store.name} lacks its pictures' sizes. Add them with extract-features --out {store.name}.")
    folds, seed = Folds(store), optional_count(seed, "seed", 0) or 0
    table = _table(folds)
    _require_own_folder(out, table)
    with sole_writer(out, "export"):
        needed = sum(not (out / file).exists() for file in table.file) * 4 * np.prod(store.shape("features"))
        if _COMPRESSED_TO * needed > shutil.disk_usage(out).free:
            raise CoattError(f"Not enough space in {out}: it takes about {_COMPRESSED_TO * needed / 1e9:.1f} GB.")
        entries = {ad: {"file": file, "splits": splits} for ad, file, *splits in table.itertuples(index=False)}
        publish(out / _TABLE, json.dumps(entries))  # first, since it tells the next run that the folder is ours
        said = store.annotations.statements
        publish(out / _STATEMENTS, json.dumps({ad: said[ad] for ad in store.ids if ad in said}))
        for protocol in PROTOCOLS:
            lists = ListSource(folds, None, protocol, seed).lists(np.arange(len(store)))
            publish(out / f"lists-{protocol}.json", json.dumps(as_json(lists)))
        pool = ThreadPoolExecutor(usable_cores())
        try:
            written = pool.map(lambda row: _write_regions(store, row, out / table.file[row]), range(len(store)))
            list(tqdm(written, "Exporting", len(store), leave=False, unit=" ads", delay=2))
        finally:
            pool.shutdown(cancel_futures=True)
    return table


def _table(folds: Folds) -> pd.DataFrame:
    table = pd.DataFrame({"image": folds.store.ids, "file": _files(folds.store.ids)})
    for fold, column in enumerate(_COLUMNS[2:]):
        table[column] = ""
        for name, rows in folds.split(fold)._asdict().items():
            table.loc[rows, column] = name
    return table


def _files(ids: list[str]) -> list[str]:
    """As bottom-up-attention names them, without the image's suffix; but with it where that would clash."""
    if outside := [ad for ad in ids if PurePosixPath(ad).is_absolute() or ".." in PurePosixPath(ad).parts]:
        raise CoattError(f"The id {outside[0]} leads outside its folder, so coatt did not write this store.")
    stems = [ad if "#page=" in ad else str(PurePosixPath(ad).with_suffix("")) for ad in ids]
    taken = Counter(name.casefold() for ad, stem in zip(ids, stems, strict=True) for name in {ad, stem})
    return [f"{stem if taken[stem.casefold()] == 1 else ad}.npz" for ad, stem in zip(ids, stems, strict=True)]


def _require_own_folder(out: Path, table: pd.DataFrame) -> None:
    if not out.exists() or (out.is_dir() and not any(path.name != ".lock" for path in out.iterdir())):
        return
    if not (out / _TABLE).is_file() or not _OWN_TABLE.search(read_text(out / _TABLE)):
        raise CoattError(f"{out} exists, and is no export. Give --out a new folder.")
    if stale := {path.relative_to(out).as_posix() for path in out.rglob("*.npz")} - set(table.file):
        raise CoattError(f"{out} holds ads that the store does not, such as {min(stale)}. Give --out a new folder.")


def _write_regions(store: Store, row: int, path: Path) -> None:
    features, boxes, (width, height) = (store.read(name, [row])[0] for name in ("features", "boxes", "picture_sizes"))
    with publishing(path) as draft, draft.open("wb") as stream:
        np.savez_compressed(
            stream,
            x=features.astype(np.float32),
            bbox=(boxes * (width, height, width, height)).astype(np.float32),
            num_bbox=len(boxes),
            image_h=int(height),
            image_w=int(width),
        )
