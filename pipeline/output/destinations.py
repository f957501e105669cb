"""The one check before any result is saved: no input is replaced, nor a file of another kind."""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ...data import tables
from ...data.errors import CoattError
from ...data.labels.annotation_files import is_marked_as_own
from ...data.labels.pitt import is_pitt_file
from ...data.pictures import finding, kinds
from ...data.text_files import read_json, read_text

_RESULT_HEADER = re.compile(
    r"image,(rank,score,statement|symbol,score(,statement)?(,printed_text)?|score,printed_text"
    r"|code,probability(,source)?|statement,action,reason,brand,quote,topic,sentiments,symbols|group,name)"
    r"|group,code,ads,coded,share,low,high,method"
    r"|lists,run,model,settings,seeds,ads,validation,(?:(?:mean_rank|top1)\w*,){12}shuffled_images,chance"
    r"|code,coded,yes,precision,recall,f1,alpha,double_coded,alpha_between_coders,enough_examples"
)
_NOT_FOR_JSON = {".h5", ".hdf5", ".html", ".htm", ".parquet", ".safetensors", *tables.SUFFIXES, *kinds.SUFFIXES}


class Kind(NamedTuple):
    """A kind of file that we write."""

    title: str
    suffixes: tuple[str, ...]
    is_one: Callable[[Path], bool]  # tells an existing file of this kind


def require_destination(path: Path, kind: Kind, inputs: Iterable[Path | str | None] = ()) -> None:
    """Call it before the work starts, so that a refusal costs nothing."""
    suffix = path.suffix.lower()
    fits = suffix not in _NOT_FOR_JSON if kind.suffixes == (".json",) else suffix in kind.suffixes
    if not fits:
        raise CoattError(f"Cannot save {kind.title} as {path}. End its name in {' or '.join(kind.suffixes)}.")
    if path.exists():
        if any(given and os.path.exists(given) and path.samefile(given) for given in inputs):
            raise CoattError(f"{path} is one of this command's inputs. Save {kind.title} under another name.")
        if not path.is_file() or (path.stat().st_size and not _is_of_kind(path, kind)):
            raise CoattError(f"{path} exists, and is not {kind.title} as coatt left it. Choose another name.")
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise CoattError(f"Cannot write {path}, since {folder} is not a folder that you can write to.")


def require_destinations(wanted: Sequence[tuple[Path, Kind]], inputs: Sequence[Path | str | None] = ()) -> None:
    for at, (path, kind) in enumerate(wanted):
        if any(path.resolve() == other.resolve() for other, _ in wanted[:at]):
            raise CoattError(f"Two results would be saved as {path}. Give each its own name.")
        told_apart = kind is SYMBOL_SCORES and path.name.lower() == "symbols.json"  # by its content, when it is found
        if is_pitt_file(path.name) and not told_apart:
            raise CoattError(f"{path} is named like one of Pitt's label files, and would be read as one. Rename it.")
        require_destination(path, kind, inputs)


def _is_of_kind(path: Path, kind: Kind) -> bool:
    try:
        return kind.is_one(path)
    except (CoattError, ValueError):  # not even readable as one
        return False


def columns_of(path: Path) -> list[str]:
    """Of a CSV or Parquet file."""
    if path.suffix.lower() == ".parquet":
        from pyarrow import parquet

        return list(parquet.read_schema(path).names)
    with path.open(encoding="utf-8-sig") as stream:
        return stream.readline(2**16).strip().split(",")


def _starts_with(mark: bytes, within: int) -> Callable[[Path], bool]:
    def is_one(path: Path) -> bool:
        with path.open("rb") as stream:
            return mark in stream.read(within)

    return is_one


def _json_by_ad(is_entry: Callable[[object], bool]) -> Callable[[Path], bool]:
    """People write such files too, so one of ours must also be laid out as we do: on one line, with no newline."""

    def is_one(path: Path) -> bool:
        found = read_json(path)
        as_ours = isinstance(found, dict) and json.dumps(found) == read_text(path)
        return as_ours and all(map(is_entry, found.values()))

    return is_one


def _all_are(values: object, container: type, kind: type) -> bool:
    items = values.values() if isinstance(values, dict) else values
    return (
        isinstance(values, container) and isinstance(items, Iterable) and all(isinstance(item, kind) for item in items)
    )


def _is_candidate_list(entry: object) -> bool:
    with_answers = isinstance(entry, list) and len(entry) == 2 and all(_all_are(part, list, str) for part in entry)
    return with_answers or _all_are(entry, list, str)


def has_result_columns(columns: Iterable[str]) -> bool:
    return bool(_RESULT_HEADER.fullmatch(",".join(columns)))


def _is_own_chart(path: Path) -> bool:
    in_svg = _starts_with(finding.OWN_SVG, finding.MARKED_WITHIN)
    return finding.was_drawn_by(path, finding.OWN_SOFTWARE) or in_svg(path)


def _is_result_table(path: Path) -> bool:
    """One that goes on with the user's columns, of metadata or of codes to fill in, is ours until it is edited."""
    header = ",".join(columns_of(path))
    if _RESULT_HEADER.fullmatch(header):
        return True
    return bool(_RESULT_HEADER.match(header) or header.startswith("image,sample,")) and is_marked_as_own(path)


RESULT_TABLE = Kind("a table of results", (".csv", ".parquet"), _is_result_table)
CHART = Kind("a chart", (".png", ".svg"), _is_own_chart)
REPORT = Kind("a report", (".html", ".htm"), _starts_with(finding.OWN_REPORT, finding.MARKED_WITHIN))
FIGURE = Kind("a figure", (".png", ".svg", ".pdf"), finding.is_our_own)
PLOT = Kind("a plot", (".png",), lambda path: finding.was_drawn_by(path, "Matplotlib"))
PAPER_TABLE = Kind("the paper's table", (".md",), _starts_with(b"### Lists: ", 16))
PAPER_TABLE_DATA = Kind("the paper's table", (".csv",), lambda path: columns_of(path)[:2] == ["lists", "model"])
FIGURES = Kind("an evaluation's figures", (".json",), _starts_with(b'{"variant": ', 16))
STATEMENT_SCORES = Kind("statements' scores", (".json",), _json_by_ad(lambda entry: _all_are(entry, list, float)))
SYMBOL_SCORES = Kind("symbols' scores", (".json",), _json_by_ad(lambda entry: _all_are(entry, dict, float)))
CANDIDATE_LISTS = Kind("candidate lists", (".json",), _json_by_ad(_is_candidate_list))
INPUT_LIST = Kind("a list of inputs", (".txt",), _starts_with(b"# Inputs", 16))
