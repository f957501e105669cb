"""Read a page of a PDF, with its own text, by PDFium. This build of it runs no scripts."""

import math
import re
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
from PIL import Image

from . import limits
from .limits import OtherFormat, UnreadableImage
from .shown import LONGEST_SIDE, OwnLine, Shown

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not safe in two threads, even on different files
_PIXELS_A_POINT, _MOST_PIXELS = 200 / 72, 32_000_000
_LINE = re.compile(r"[^\r\n\ufffe\x02]+[\ufffe\x02]?")  # the last two stand for a hyphen at a line's end
_MOST_CHARACTERS, _JUDGED_LETTERS = 200_000, 80
_DOUBLED_LIGATURE = re.compile(r"(ff[il]?|f[il])\1")  # of text with a shadow, whose other letters PDFium gives once
_LEAST_CONTRAST = 12  # in greys


@contextmanager
def _opened(path: Path) -> Iterator[pdfium.PdfDocument]:
    with _ONE_AT_A_TIME:
        try:
            document = pdfium.PdfDocument(path)
        except pdfium.PdfiumError as error:
            if error.err_code == pdfium.raw.FPDF_ERR_FORMAT:
                raise OtherFormat from None
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise UnreadableImage("a PDF with a password; save a copy without one") from None
            raise
        with closing(document):
            yield document


def count_pages(path: Path) -> int:
    with _opened(path) as document:
        return limits.require_pages(len(document))


def read(path: Path, page: int) -> Shown:
    with _opened(path) as document:
        if page > len(document):
            raise UnreadableImage(f"it has no page {page}")
        sheet = document[page - 1]
        width, height = sheet.get_size()
        scale = min(max(_PIXELS_A_POINT, LONGEST_SIDE / max(width, height)), (_MOST_PIXELS / width / height) ** 0.5)
        with closing(sheet.render(scale, limit_image_cache=True)) as bitmap:
            whole, lines = bitmap.to_pil().convert("RGB"), list(_own_lines(sheet, bitmap))
    return Shown.still(whole)._replace(own_lines=[line for line in lines if _can_be_seen(line, whole)])


def _can_be_seen(line: OwnLine, page: Image.Image) -> bool:
    area = page.crop(tuple(np.multiply(line.box, page.size * 2).tolist()))
    return bool(area.width and area.height and np.ptp(np.asarray(area), axis=(0, 1)).max() >= _LEAST_CONTRAST)


def _is_jumbled(characters: pdfium.PdfTextPage, places: range, text: str, rotation: int) -> bool:
    """PDFium mixes up text that is turned, overprinted or widely spaced. The OCR reads that better."""
    if _DOUBLED_LIGATURE.search(text):
        return True
    pieces = text.split()
    lone_letters = sum(len(piece) == 1 and piece.isascii() and piece.isalpha() for piece in pieces)
    if len(pieces) > 3 and lone_letters > 0.7 * len(pieces):
        return True
    letters = [
        at for at in places[:_JUDGED_LETTERS] if chr(min(pdfium.raw.FPDFText_GetUnicode(characters, at), 127)).isalnum()
    ]
    if not letters:
        return False
    angle = round(math.degrees(pdfium.raw.FPDFText_GetCharAngle(characters, letters[0])) / 90) * 90
    if angle % 360:
        return (angle + rotation) % 360 != 0
    left, _, right, _ = np.array([characters.get_charbox(at) for at in letters]).T
    shared = np.minimum(right[1:], right[:-1]) - np.maximum(left[1:], left[:-1])
    # The letters of a ligature have one box.
    is_over = (shared > 0.5 * np.minimum(right - left, np.roll(right - left, 1))[1:]) & (left[1:] != left[:-1])
    return bool(is_over.sum() >= 2)


def _own_lines(sheet: pdfium.PdfPage, bitmap: pdfium.PdfBitmap) -> Iterator[OwnLine]:
    """Those on the page. Where a font does not say what its letters are, they are left to the OCR."""
    characters, to_pixels = sheet.get_textpage(), bitmap.get_posconv(sheet).to_bitmap
    codes = (
        pdfium.raw.FPDFText_GetUnicode(characters, at) for at in range(min(characters.count_chars(), _MOST_CHARACTERS))
    )
    for line in _LINE.finditer("".join(chr(code) if code < 0x110000 else "\0" for code in codes)):
        whole = line[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = " ".join(unicodedata.normalize("NFKC", re.sub(r"[\ufffe\x02]", "-", whole)).split())
        unknown = (pdfium.raw.FPDFText_HasUnicodeMapError(characters, at) == 1 for at in range(*line.span()))
        legible = "".join(mark for mark in text if mark.isprintable() and mark != "\ufffd")
        if not any(map(str.isalnum, legible)) or len(text) - len(legible) + sum(unknown) > 0.2 * len(text) + 1:
            continue
        if _is_jumbled(characters, range(*line.span()), text, sheet.get_rotation()):
            continue
        rects = np.array([characters.get_rect(at) for at in range(characters.count_rects(line.start(), len(line[0])))])
        corners = np.array([to_pixels(*corner) for corner in rects.reshape(-1, 2).tolist()]).reshape(-1, 2)
        corners = (corners / (bitmap.width, bitmap.height)).clip(0, 1)
        if len(corners) and (corners.max(0) > corners.min(0)).all():
            (left, top), (right, bottom) = corners.min(0).tolist(), corners.max(0).tolist()
            yield OwnLine(legible.strip(), (left, top, right, bottom))
