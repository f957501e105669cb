"""Turn a figure into a PNG, SVG or PDF that says who drew it, so that extraction never takes it for an ad."""

import io
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ...data.pictures.finding import OWN_SOFTWARE

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def missing_letters(texts: Iterable[str]) -> list[str]:
    """Those that matplotlib's font lacks."""
    from matplotlib import font_manager

    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    return sorted(mark for mark in set("".join(texts)) if mark.isprintable() and not font.get_char_index(ord(mark)))


def format_for(texts: Iterable[str]) -> str:
    """An SVG leaves its text to the viewer's fonts."""
    return "svg" if missing_letters(texts) else "png"


def figure_bytes(figure: "Figure", file_format: str, dpi: int) -> bytes:
    if file_format == "pdf":
        return _pdf_bytes(figure, dpi)
    return svg_bytes(figure) if file_format == "svg" else png_bytes(figure, dpi)


def png_bytes(figure: "Figure", dpi: int) -> bytes:
    return _saved(figure, format="png", dpi=dpi, metadata={"Software": OWN_SOFTWARE}, pil_kwargs={"compress_level": 3})


def svg_bytes(figure: "Figure") -> bytes:
    """Its text stays text, and the same figure gives the same bytes."""
    import matplotlib

    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "coatt"}):
        return _saved(figure, format="svg", metadata={"Creator": OWN_SOFTWARE, "Date": None})


def _pdf_bytes(figure: "Figure", dpi: int) -> bytes:
    """With TrueType fonts, since many publishers refuse matplotlib's usual Type 3."""
    import matplotlib

    with matplotlib.rc_context({"pdf.fonttype": 42}):
        return _saved(figure, format="pdf", dpi=dpi, metadata={"Creator": OWN_SOFTWARE, "CreationDate": None})


def _saved(figure: "Figure", **options: Any) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks; the page or table has it as text
        figure.savefig(buffer, **options)
    return buffer.getvalue()
