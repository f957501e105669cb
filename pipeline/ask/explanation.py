"""Why a model ranked an ad's statements as it did."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from PIL import Image

from ...data.store.ads import Ads
from ...train.model import Model
from ...train.models.ranker import attended_boxes, total


@dataclass(frozen=True)
class Explanation:
    image: str
    picture: Image.Image | None  # None if the file is gone or has changed
    boxes: np.ndarray  # of the regions that were attended to, from 0 to 1
    regions: list[np.ndarray]  # each hop's weight for each box
    attended_symbols: list[pd.Series]  # the weight that each hop gave each symbol; empty for the paper's baselines
    symbols: pd.Series  # the ad's scores, strongest first
    symbol_boxes: dict[str, np.ndarray]  # each one's own place
    printed_text: list[str]
    statements: pd.DataFrame  # the best first: statement, score, and each cue's part of the score
    typical: pd.Series  # each cue's mean over all the statements
    model: str  # its title


@torch.no_grad()
def explain_ad(model: Model, ads: Ads, row: int, statements: Sequence[str], picture: Image.Image | None) -> Explanation:
    view, names = model.ranker.view(ads, [row]), model.coder.names
    table, typical = pd.DataFrame({"statement": [], "score": []}), pd.Series(dtype=float)
    if statements:
        cues = view.cues(statements)
        columns = {name: part[0].cpu().numpy() for name, part in {"score": total(cues), **cues}.items()}
        table = pd.DataFrame({"statement": statements, **columns})
        table, typical = table.sort_values("score", ascending=False, kind="stable"), table[list(cues)].mean()
    weights = [hop.regions[0].cpu().numpy() for hop in view.hops]
    # The paper's equation 5 weighs a symbol by its attention times its score. Ours has the score in the attention.
    scores = model.ranker.symbol_scores(ads, [row]) if model.ranker.settings.kind.family == "paper" else 1
    return Explanation(
        image=ads.ids[row],
        picture=picture,
        boxes=attended_boxes(model.ranker, ads, row),
        regions=weights,
        attended_symbols=[
            pd.Series((hop.symbols * scores)[0].cpu().numpy(), names) for hop in view.hops if hop.symbols is not None
        ],
        symbols=pd.Series(model.coder.score_rows(ads, [row])[0], names).sort_values(ascending=False),
        symbol_boxes=dict(zip(names, model.grounder.places(model.coder, ads, row), strict=True)),
        printed_text=ads.printed(row).splitlines(),
        statements=table,
        typical=typical,
        model=model.title,
    )
