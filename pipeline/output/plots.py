"""Turn a figure into a PNG or SVG that says who drew it, so that extraction never takes it for an ad."""

import io
import warnings
from typing import TYPE_CHECKING, Any

from ...data.pictures.finding import OWN_SOFTWARE

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def png_bytes(figure: "Figure", dpi: int) -> bytes:
    return _saved(figure, format="png", dpi=dpi, metadata={"Software": OWN_SOFTWARE}, pil_kwargs={"compress_level": 3})


def svg_bytes(figure: "Figure") -> bytes:
    """Its text stays text, and the same figure gives the same bytes."""
    import matplotlib

    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "coatt"}):
        return _saved(figure, format="svg", metadata={"Creator": OWN_SOFTWARE, "Date": None})


def _saved(figure: "Figure", **options: Any) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks; the page or table has it as text
        figure.savefig(buffer, **options)
    return buffer.getvalue()
