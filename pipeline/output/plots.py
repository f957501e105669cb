"""Turn a figure into a PNG that says who drew it, so that extraction never takes it for an ad."""

import io
import warnings
from typing import TYPE_CHECKING

from ...data.pictures.finding import OWN_SOFTWARE

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def png_bytes(figure: "Figure", dpi: int) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks; the page or table has it as text
        figure.savefig(
            buffer, format="png", dpi=dpi, metadata={"Software": OWN_SOFTWARE}, pil_kwargs={"compress_level": 3}
        )
    return buffer.getvalue()
