"""An evaluation's figures, for people."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from .results import Table

if TYPE_CHECKING:
    import pandas as pd

    from ...train.metrics import Figure, RankFigures
    from ..measure.attention import AttentionFigures
    from ..measure.codes import CodeFigures
    from ..measure.judging import Figures


def _figure(figure: "Figure | None", form: str = ".1%") -> str:
    if not figure:
        return ""
    interval = f" ({figure['low']:{form}} to {figure['high']:{form}})" if "low" in figure else ""
    return f"{figure['value']:{form}}{interval}"


def _rank_table(task: str, rows: Mapping[str, "RankFigures"]) -> Table:
    def cells(row: "RankFigures") -> list[str]:
        shares = (row["top1"], row.get("recall_at_3"), row.get("recall_at_10"))
        return [str(row["ads"]), _figure(row["mean_rank"], ".2f"), *map(_figure, shares)]

    header = [task, "ads", "mean rank", "top-1", "recall at 3", "recall at 10"]
    return Table(header, [[name.replace("gain over", "model less"), *cells(row)] for name, row in rows.items()])


def figures_as_text(figures: "Figures") -> Iterator[str | Table]:
    yield f"{figures['variant']}, on the lists {figures['lists']}. Intervals are 95%."
    for reason, count in figures["left_out"].items():
        yield f"Ads left out, because {reason}: {count}."
    if count := figures["lists_filled_from_other_topics"]:
        yield f"{count} lists had too few negatives of their own topic, and were filled from all topics."
    if count := figures["short_lists"]:
        yield f"{count} lists are shorter than the protocol's, and so easier: there are too few distinct statements."
    if count := figures["negatives_trained_on"]:
        yield f"{count} negatives are statements that the model learned from. With --folds, none is."
    if validation := figures.get("validation"):
        line = "Validation ads, to tune on: mean rank {mean_rank:.2f}, top-1 {top1:.1%} ({ads} ads, lists {lists})."
        yield line.format(**validation)
    if seeds := figures.get("seeds"):
        each = ", ".join(f"{value:.2f}" for value in seeds["each_mean_rank"])
        mean_rank, top1 = _figure(seeds["mean_rank"], ".2f"), _figure(seeds["top1"])
        yield f"Over {seeds['count']} seeds: mean rank {mean_rank}, top-1 {top1}."
        yield f"Each seed's mean rank: {each}. What follows is of the first."
    for task, rows in {"ranking": figures.get("ranking"), "swapped reasons": figures.get("swapped_reasons")}.items():
        if rows:
            yield ""
            yield _rank_table(task, rows)
    ranked, swapped = figures.get("ranking"), figures.get("swapped_reasons")
    if ranked and swapped and (count := ranked["model"]["ads"] - swapped["model"]["ads"]) > 0:
        yield f"Ads with no swapped reasons, for want of a 'because', a topic or nine other reasons: {count}."
    yield from _opposites(figures)
    books: dict[str, CodeFigures] = {
        name: figures[name] for name in ("symbols", "topics", "sentiments") if name in figures
    }
    if books:
        yield from ("", _code_table(books), "", _reliability_table(books))
    if books.keys() - {"symbols"}:
        yield "Topics and sentiments are by the shipped coders, whatever the model."
    if "attention" in figures:
        yield from _attention(figures["attention"])
    if "places" in figures:
        yield from _places(figures)
    if not ranked and not books:
        yield "No ad has a label to measure against."


def _opposites(figures: "Figures") -> Iterator[str | Table]:
    rows = [
        [f"{title}: {name}", str(row["ads"]), _figure(row["top1"])]
        for title, found in (("should", figures.get("should")), ("should not", figures.get("should_not")))
        for name, row in (found or {}).items()
        if not name.startswith("gain")
    ]
    yield from ("", Table(["a true action above its opposite", "ads", "share"], rows)) if rows else ()


def _code_table(books: Mapping[str, "CodeFigures"]) -> Table:
    header = ["codes", "ads", "top-1", "commonest", "mean average precision", "zero-shot", "F1 of lists", "commonest"]
    rows = [
        [
            *(name, str(book["ads"]), _figure(book["top1"]), f"{book['commonest_top1']:.1%}"),
            *(book["mean_average_precision"], book["zero_shot"], book["f1"], book["commonest_f1"]),
        ]
        for name, book in books.items()
    ]
    return Table(header, rows)


def _reliability_table(books: Mapping[str, "CodeFigures"]) -> Table:
    cells = [
        {band["up_to"]: "{predicted:.3f}, {observed:.3f} of {pairs}".format(**band) for band in book["reliability"]}
        for book in books.values()
    ]
    edges = sorted({edge for column in cells for edge in column})
    header = ["probability up to", *(f"{name}: predicted, observed" for name in books)]
    return Table(header, [[f"{edge:g}", *(column.get(edge, "") for column in cells)] for edge in edges])


def _places(figures: "Figures") -> Iterator[str]:
    boxes, grounding, places = figures["boxes"], figures["grounding"], figures["places"]
    following = f"; {boxes['from_the_ad']:.0%} of the 70 follow the ad" if "from_the_ad" in boxes else ""
    yield ""
    yield f"Annotated boxes that the 70 cover, of {boxes['annotated']}: {_figure(boxes['covered'])}{following}"
    yield f"Places, {places['symbols']} symbols: {_figure(places['hits'])}; the ad's centre {places['centre_hits']:.1%}"
    if "off_centre_hits" in places:
        own, others = _figure(places["off_centre_hits"]), places["off_centre_hits_of_others"]
        yield f"Off centre, {places['off_centre']} symbols: {own}; other symbols' places {others:.1%}"
    if "told_apart" in places:
        yield f"Two symbols told apart, {places['pairs']} pairs: {_figure(places['told_apart'])}; chance 50%"
    yield (
        f"Grounding by overlap: model {_figure(grounding['model'])}; "
        f"best fixed box {_figure(grounding['best fixed box'])}; gain {_figure(grounding['gain'])}"
    )


def _attention(found: "AttentionFigures") -> Iterator[str]:
    yield ""
    yield f"Attention: the top region gets {found['top_weight']:.1%}, where uniform is {found['uniform_weight']:.1%}."
    yield (
        f"It lies on an annotated box in {_figure(found['hits'])} of {found['ads']} ads; "
        f"any region {found['any_region_hits']:.1%}."
    )


def comparison_as_text(table: "pd.DataFrame") -> Iterator[str | Table]:
    def cell(row: Mapping[Any, Any], name: str, form: str) -> str:
        if math.isnan(row[name]):
            return ""
        interval = f" ({row[f'{name}_low']:{form}} to {row[f'{name}_high']:{form}})" if f"{name}_low" in row else ""
        return f"{row[name]:{form}}{interval}"

    columns = {
        "validation": ("validation", ".2f"),
        "mean rank": ("mean_rank", ".2f"),
        "rank less the first's": ("mean_rank_difference", "+.2f"),
        "top-1": ("top1", ".1%"),
        "top-1 less the first's": ("top1_difference", "+.1%"),
        "shuffled images": ("shuffled_images", ".2f"),
    }
    for lists, part in table.groupby("lists", sort=False):
        yield f"On the lists {lists}, {part.ads.iloc[0]} ads (chance: mean rank {part.chance.iloc[0]:.2f}):"
        rows = (
            [row["run"], ", ".join(filter(None, (row["model"], row["settings"]))), row["seeds"]]
            + [cell(row, *column) for column in columns.values()]
            for row in part.to_dict("records")
        )
        yield from (Table(["run", "model", "seeds", *columns], list(rows)), "")
    yield "A lower mean rank is better. Intervals are 95%, over ads and seeds. Choose settings by the validation ads."
    if (table.seeds == 1).any():
        yield "With one seed, an interval leaves out the luck of training. Add --seeds 3 to a model that is trained."
