"""Turn a figure into a PNG, SVG or PDF that says who drew it, so that extraction never takes it for an ad."""

import io
import warnings
from typing import TYPE_CHECKING, Any

from ...data.pictures.finding import OWN_SOFTWARE

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
