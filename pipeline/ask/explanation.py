"""Why a model ranked an ad's statements as it did."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from PIL import Image

from ...data.pictures.geometry import grid_cells
from ...data.store.ads import Ads
from ...train.model import Model
from ...train.models.ranker import total


@dataclass(frozen=True)
class Explanation:
    image: str
    picture: Image.Image | None  # None if the file is gone or has changed
    boxes: np.ndarray  # of the regions that were attended to, from 0 to 1
    regions: list[np.ndarray]  # each hop's weight for each box
    attended_symbols: list[pd.Series]  # each hop's weight for each symbol; empty for the paper's baselines
    symbols: pd.Series  # the ad's scores, strongest first
    symbol_boxes: dict[str, np.ndarray]  # each one's own place
    printed_text: list[str]
    statements: pd.DataFrame  # the best first: statement, score, and each cue's part of the score
    typical: pd.Series  # each cue's mean over all the statements


@torch.no_grad()
def explain_ad(model: Model, ads: Ads, row: int, statements: Sequence[str], picture: Image.Image | None) -> Explanation:
    view, names, boxes = model.ranker.view(ads, [row]), model.coder.names, ads.read("boxes", [row])[0]
    table, typical = pd.DataFrame({"statement": [], "score": []}), pd.Series(dtype=float)
    if statements:
        cues = view.cues(statements)
        columns = {name: part[0].cpu().numpy() for name, part in {"score": total(cues), **cues}.items()}
        table = pd.DataFrame({"statement": statements, **columns})
        table, typical = table.sort_values("score", ascending=False, kind="stable"), table[list(cues)].mean()
    weights = [hop.regions[0].cpu().numpy() for hop in view.hops]
    return Explanation(
        image=ads.ids[row],
        picture=picture,
        boxes=grid_cells(math.isqrt(len(weights[0]))) if model.ranker.settings.kind.array == "grid" else boxes,
        regions=weights,
        attended_symbols=[
            pd.Series(hop.symbols[0].cpu().numpy(), names) for hop in view.hops if hop.symbols is not None
        ],
        symbols=pd.Series(model.coder.score_rows(ads, [row])[0], names).sort_values(ascending=False),
        symbol_boxes=dict(zip(names, model.grounder.places(model.coder, ads, row), strict=True)),
        printed_text=ads.printed(row).splitlines(),
        statements=table,
        typical=typical,
    )
