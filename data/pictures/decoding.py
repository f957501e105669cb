"""Read an ad's file as a viewer would show it. Each decoder is asked in turn whether it knows the content."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType

from PIL import Image

from ..errors import CoattError
from . import limits
from .kinds import way_out
from .limits import OtherFormat, UnreadableImage
from .shown import Shown

# Raise it when some files get another picture, and have `is_as_before` tell which. Only those are extracted anew.
DECODING = 2
_PAGE = re.compile(r"(.+)#page=([1-9]\d{0,8})", re.DOTALL)


def page_id(file: str, page: int) -> str:
    return file if page == 1 else f"{file}#page={page}"


def file_and_page(name: Path | str) -> tuple[Path, int]:
    """The inverse, unless a file has that very name."""
    parts = None if os.path.lexists(name) else _PAGE.fullmatch(str(name))
    return (Path(parts[1]), int(parts[2])) if parts else (Path(name), 1)


def file_stamp(path: Path | str) -> tuple[int, int, int]:
    """Size and times, which change whenever the content may have."""
    try:
        status = os.stat(path)
    except OSError as error:
        raise UnreadableImage(error.strerror) from error
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableImage("not a regular file")
    limits.require_bytes(status.st_size, limits.MAX_STREAMED_BYTES)
    if not status.st_size:
        raise UnreadableImage("empty file; get it again")
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _decoders(*names: str) -> Iterator[ModuleType]:
    """Each is imported when it is first needed."""
    return (import_module(f".{name}", __package__) for name in names)


@contextmanager
def _any_error_as_a_reason() -> Iterator[None]:
    try:
        yield
    except (UnreadableImage, KeyboardInterrupt, SystemExit):
        raise
    except MemoryError:
        raise UnreadableImage("too large for this machine's memory; save it smaller") from None
    except BaseException as error:  # decoders raise every kind, and a panic in Rust is not even an Exception
        if isinstance(error, OSError) and error.errno:
            raise UnreadableImage(error.strerror) from error
        detail = " ".join(str(error).split())[:100] or type(error).__name__
        raise UnreadableImage(f"damaged ({detail}); get it again, or save it anew") from error


def decode(path: Path, page: int = 1) -> Shown:
    file_stamp(path)
    with _any_error_as_a_reason():
        for decoder in _decoders("rasters", "pdfs", *(("svgs", "videos") if page == 1 else ())):
            with suppress(OtherFormat):
                shown: Shown = decoder.read(path, page)
                return shown
    raise UnreadableImage(way_out(path.name) if page == 1 else f"it has no page {page}")


def count_pages(path: Path) -> int:
    """1 for all but a PDF or a TIFF."""
    with _any_error_as_a_reason():
        for decoder in _decoders("rasters", "pdfs"):
            with suppress(OtherFormat):
                return max(int(decoder.count_pages(path)), 1)
    return 1


def is_as_before(path: Path) -> bool:
    """Whether the first version of decoding gave the file the picture that it has now."""
    from .rasters import is_plain

    with suppress(UnreadableImage), _any_error_as_a_reason():
        return is_plain(path)
    return True  # its stored work is all that there is


@contextmanager
def _naming(name: Path | str) -> Iterator[None]:
    try:
        yield
    except UnreadableImage as error:
        raise CoattError(f"Cannot read {name}: {error}.") from error


def open_ad(name: Path | str) -> Shown:
    """For a file or a page that the user named."""
    with _naming(name):
        return decode(*file_and_page(name))


def pages_of(name: str) -> list[str]:
    """All of a file that the user named, or else the one page."""
    if not os.path.lexists(name):
        return [name]
    with _naming(name):
        file_stamp(name)
        return [page_id(name, page) for page in range(1, count_pages(Path(name)) + 1)]


def open_image(name: Path | str) -> Image.Image:
    return open_ad(name).picture
