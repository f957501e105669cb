"""A ranking of statements for people: parts that add up, and why the winner won."""

from typing import NamedTuple

import pandas as pd

from .explanation import Explanation

_DECIMALS = 2
_CLOSE_BELOW = 0.05  # of the range of the scores
# Each part's cues, and what it means when the part decides.
_PARTS = {
    "picture": (("whole ad", "regions", "reason's regions"), "it is closer to what the picture shows"),
    "symbols": (("symbols",), "it goes better with the ad's symbols"),
    "print": (("printed words", "printed meaning"), "it is closer to the words printed on the ad"),
    "for or against": (
        ("stance",),
        "the ad is likelier to take its side, whether that is doing the thing or not doing it",
    ),
    "wording": (("wording",), "its wording is less likely to suit just any ad"),
    "learned": (("learned links", "joint embedding"), "it is more like what was said of similar ads in training"),
}


class Weighed(NamedTuple):
    statement: str
    lead: float  # over the average statement
    parts: dict[str, float]  # which add up to the lead, as they are rounded


class Weighing(NamedTuple):
    statements: list[Weighed]  # the best first
    reason: str

    def table(self) -> pd.DataFrame:
        rows = [{"statement": text, "lead": lead, **parts} for text, lead, parts in self.statements]
        return pd.DataFrame(rows).rename(index=lambda at: at + 1).rename_axis("rank")


def weigh(explanation: Explanation) -> Weighing | None:
    if explanation.statements.empty:
        return None
    lifts = explanation.statements[list(explanation.typical.index)].astype(float) - explanation.typical
    own_cues = {part: lifts.columns.intersection(cues) for part, (cues, _) in _PARTS.items()}
    parts = pd.DataFrame({part: lifts[cues].sum(axis=1) for part, cues in own_cues.items() if len(cues)})
    texts = explanation.statements.statement
    return Weighing([_rounded(text, row) for text, (_, row) in zip(texts, parts.iterrows(), strict=True)], _why(parts))


def _rounded(statement: str, parts: pd.Series) -> Weighed:
    """The largest part takes up what the others lose in rounding."""
    lead, rounded = round(parts.sum(), _DECIMALS), parts.round(_DECIMALS)
    rounded[parts.abs().idxmax()] += lead - rounded.sum()
    return Weighed(statement, lead + 0.0, (rounded.round(_DECIMALS) + 0.0).to_dict())  # adding 0 turns -0 into 0


def _why(parts: pd.DataFrame) -> str:
    if len(parts) == 1:
        return "One statement has nothing to be compared with. Add another."
    gaps, leads = parts.iloc[0] - parts.iloc[1], parts.sum(axis=1)
    if round(gaps.sum(), _DECIMALS) == 0:
        return "The first two fit equally well."
    narrowly = " narrowly" if gaps.sum() < _CLOSE_BELOW * (leads.max() - leads.min()) else ""
    return f"It{narrowly} beats the second, mainly because {_PARTS[str(gaps.idxmax())][1]}."
