"""HTML for the report and the page. The templates escape every text."""

import base64
import functools
import io
import math
from pathlib import Path

import jinja2
from PIL import Image

from ...data.pictures.shown import shrunk
from . import wording

TEMPLATES = Path(__file__).with_name("templates")
_INLINE_SIDE = 900


def jpeg_bytes(picture: Image.Image, longest_side: int) -> bytes:
    """A thin banner keeps more of its length, since it would be illegible otherwise."""
    thinness = max(picture.size) / min(picture.size)
    shrunk(picture, round(longest_side * min(thinness, 4) ** 0.5)).save(buffer := io.BytesIO(), "JPEG", quality=85)
    return buffer.getvalue()


def _inline(picture: Image.Image) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg_bytes(picture, _INLINE_SIDE)).decode()


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=jinja2.select_autoescape(),
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "inline": _inline,
        "label": wording.label,
        "percent": wording.percent,
        "ads": wording.ads,
        "series": wording.series,
    }
    environment.tests["nan"] = math.isnan
    environment.globals["wording"] = wording
    return environment


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(values)
