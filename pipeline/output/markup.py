"""HTML for the report and the web page. The template escapes every text, and pictures go inline."""

import base64
import functools
import io
from importlib.resources import files
from typing import Any

import jinja2
from PIL import Image

from ...data.pictures.shown import shrunk

_THUMBNAIL = 260


def _png_address(content: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(content).decode()


def _thumbnail_address(picture: Image.Image) -> str:
    buffer = io.BytesIO()
    shrunk(picture, _THUMBNAIL).save(buffer, "JPEG", quality=82)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


@functools.cache
def parts() -> Any:
    """The macros of report.html."""
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"png": _png_address, "thumbnail": _thumbnail_address}
    return environment.from_string((files(__package__) / "templates/report.html").read_text(encoding="utf-8")).module
