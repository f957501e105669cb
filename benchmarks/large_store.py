"""A synthetic store of any size, with the small preset's text side and an analyst's tables.

To spare the disk, its region features are 8 values wide, and each ad has one region's embedding.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from coatt.data.codes.topics import TOPICS
from coatt.data.labels.annotations import Annotations
from coatt.data.labels.history import LabelHistory
from coatt.data.pictures.thumbnails import thumbnail
from coatt.data.store.parts import BOXES, Record
from coatt.data.store.writing import Earlier
from coatt.data.text.spaces import unit
from coatt.pipeline import NetworkChoice, Store
from coatt.pipeline.stages.text_side import Labels, TextChoice, gather

from .synthetic import record, write_store

_ROUNDS, _CODES = 80, 30


def build(folder: Path, count: int) -> None:
    rng, networks, notes = np.random.default_rng(0), NetworkChoice("small").resolve(), Annotations()
    vocabulary = np.array(["".join(rng.choice(list("abcdefghijklmnoprstu"), rng.integers(3, 9))) for _ in range(5000)])
    ids = [f"{at // 1000:03}/{at:06}.jpg" for at in range(count)]
    for ad in ids:
        (folder / "ads" / ad).parent.mkdir(parents=True, exist_ok=True)
        (folder / "ads" / ad).write_text(ad)  # never decoded, since the store has its checksum
        notes.statements[ad] = [" ".join(vocabulary[rng.integers(5000, size=12)])]

    def make(at: int) -> Record:
        """Ads come in campaigns of twenty, near enough to be compared. Every fifth is a crop of the one before it."""
        creative = at - (at % 5 == 4)
        campaign, own = np.random.default_rng([0, at // 20]), np.random.default_rng([1, creative])
        arrays = {
            name: unit(
                2 * campaign.standard_normal(size, np.float32)
                + own.standard_normal(size, np.float32)
                + 0.4 * rng.standard_normal(size, np.float32)
            ).astype(np.float16)
            for name, size in (("embedding", 768), ("printed_embedding", 384), ("features", (BOXES, 8)))
        }
        arrays["region_embeddings"] = arrays["embedding"][None]
        picture = Image.fromarray(own.integers(256, size=(8, 8), dtype=np.uint8)).resize((64, 64))
        arrays["thumbnails"] = thumbnail(picture if creative == at else picture.crop((3, 5, 60, 62)))
        printed = vocabulary[[*campaign.integers(5000, size=3), *own.integers(5000, size=22)]]
        return record(rng, **arrays, printed_text=np.array(" ".join(printed).encode()))

    rows = "".join(f"{ad},{said}\n" for ad, (said,) in notes.statements.items())
    (folder / "ads/statements.csv").write_text(f"image,statement\n{rows}")
    feats, labels = folder / "feats.h5", Labels(notes, LabelHistory(), [])
    text = gather(TextChoice(), labels, NetworkChoice("small"), feats, Earlier()).embedded(networks)
    # As if the ads had arrived in rounds, each with names all through the alphabet.
    write_store(feats, ids, make, text, networks, order=np.arange(count).reshape(-1, _ROUNDS).T.ravel().tolist())


def write_codebook(path: Path, reworded: Callable[[str], str]) -> None:
    names = list(TOPICS)[:_CODES]
    pd.DataFrame({"code": names, "description": [reworded(TOPICS[name]) for name in names]}).to_csv(path, index=False)


def add_tables(folder: Path) -> None:
    """500 coded ads, and 40 sites."""
    ids, names, rng = Store(folder / "feats.h5").ids, list(TOPICS)[:_CODES], np.random.default_rng(0)
    coded = pd.DataFrame(rng.random((500, _CODES)) < 0.1, pd.Index(rng.choice(ids, 500, False), name="image"), names)
    coded.to_csv(folder / "coded.csv")
    pd.DataFrame({"image": ids, "site": rng.integers(40, size=len(ids))}).to_csv(folder / "sites.csv", index=False)
