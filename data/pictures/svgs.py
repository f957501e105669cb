"""Draw an SVG by resvg, which runs no scripts and fetches nothing. It would read local files, so links are cut."""

import io
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import resvg_py
from PIL import Image

from . import limits
from .colours import as_rgb
from .limits import OtherFormat, UnreadableImage
from .shown import NOWHERE, OwnLine, Shown

_NAMESPACE = "http://www.w3.org/2000/svg"
_SIDE = 2000
_ANIMATION = re.compile(r"@keyframes|:(?:animate\w*|set) ")
_VARIABLE, _USE_OF_A_VARIABLE = (
    re.compile(r'(--[\w-]{1,60}) ?:([^;}<"]{1,100})'),
    re.compile(r"var\( ?(--[\w-]+) ?(?:,([^()]*))?\)"),
)


def read(path: Path, page: int) -> Shown:
    with path.open("rb") as stream:
        try:
            _, root = next(ElementTree.iterparse(stream, ["start"]))
        except (ElementTree.ParseError, ValueError, LookupError):
            raise OtherFormat from None
    if root.tag not in ("svg", f"{{{_NAMESPACE}}}svg"):
        raise OtherFormat
    limits.require_bytes(path.stat().st_size, limits.MAX_SVG_BYTES)
    root = ElementTree.parse(path).getroot()
    for element in root.iter():
        element.tag = element.tag if element.tag.startswith("{") else f"{{{_NAMESPACE}}}{element.tag}"
        for name in [name for name in element.attrib if name.rpartition("}")[2] == "href"]:
            is_picture = element.tag.endswith(("image", "Image"))
            if not element.attrib[name].startswith("data:" if is_picture else "#") or "/.." in element.attrib[name]:
                del element.attrib[name]
    source = _without_variables(ElementTree.tostring(root, encoding="unicode"))
    drawn = resvg_py.svg_to_bytes(
        svg_string=source,
        width=_SIDE,
        height=_SIDE,
        dpi=96,
        # For machines with no fonts, and for fonts that a machine lacks.
        font_dirs=[str(files("matplotlib") / "mpl-data/fonts/ttf")],
        font_family="DejaVu Sans",
        serif_family="DejaVu Serif",
        sans_serif_family="DejaVu Sans",
        monospace_family="DejaVu Sans Mono",
    )
    picture = as_rgb(Image.open(io.BytesIO(bytes(drawn)), formats=["PNG"]))
    lines = [OwnLine(text, NOWHERE) for text in _undrawn_texts(root, is_animated=bool(_ANIMATION.search(source)))]
    if not lines and not np.ptp(np.asarray(picture), axis=(0, 1)).any():
        raise UnreadableImage("an SVG that shows nothing without its scripts or linked files; export it as PNG")
    return Shown.still(picture)._replace(own_lines=lines)


def _without_variables(source: str) -> str:
    """resvg does not know the variables of CSS."""
    values = dict(_VARIABLE.findall(source))
    return _USE_OF_A_VARIABLE.sub(lambda use: (values.get(use[1]) or use[2] or "").strip(), source)


def _undrawn_texts(root: ElementTree.Element, is_animated: bool) -> Iterator[str]:
    """resvg draws no HTML, and only the start of an animation."""
    for element in root.iter():
        if element.tag.endswith("}foreignObject"):
            texts = list(element.itertext())
        else:
            texts = [" ".join(element.itertext())] if is_animated and element.tag == f"{{{_NAMESPACE}}}text" else []
        yield from filter(None, (" ".join(text.split()) for text in texts))
