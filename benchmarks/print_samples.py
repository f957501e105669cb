"""Draw files of every kind that is hard to read, each with the lines that it prints."""

import io
import random
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from coatt.data.writing.catalogue import standard_catalogue

_FONTS = ("DejaVuSans.ttf", "DejaVuSerif.ttf", "STIXGeneral.ttf", "DejaVuSans-Bold.ttf")
Drawn = tuple[Image.Image, list[str]]


class Printer:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        texts = (action.plain for action in standard_catalogue().actions)
        self.words = sorted({word for text in texts for word in text.split() if word.isalpha() and len(word) > 2})

    def font(self, size: float) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(str(files("matplotlib") / "mpl-data/fonts/ttf" / self.rng.choice(_FONTS)), size)

    def write(self, picture: Image.Image, place: tuple[float, float], size: float, width: float, ink: str) -> str:
        """As many words as fit."""
        font, words = self.font(size), self.rng.sample(self.words, 60)
        while len(words) > 1 and font.getlength(" ".join(words)) > width:
            words.pop()
        ImageDraw.Draw(picture).text(place, " ".join(words), ink, font)
        return " ".join(words)

    def page(self, size: tuple[int, int], letters: float, step: float, columns: int = 1, headline: float = 0) -> Drawn:
        picture, width = Image.new("RGB", size, self.rng.choice(["white", "ivory", "lightcyan"])), size[0] / columns
        lines = [self.write(picture, (20, 10), headline, size[0] - 40, "darkred")] if headline else []
        for column in range(columns):
            for top in np.arange(1.4 * headline + 0.3 * letters, size[1] - 1.3 * letters, step):
                lines.append(self.write(picture, (column * width + 12, top), letters, width - 3 * letters, "black"))
        return picture, lines

    def poster(self, size: tuple[int, int], small_print: float = 0, ink: str = "white", clear: bool = False) -> Drawn:
        shades = np.random.default_rng(self.rng.getrandbits(32)).integers(0, 130, (6, 6, 3), np.uint8)
        picture = Image.new("RGBA", size) if clear else Image.fromarray(shades).resize(size)
        large = min(size[0] / 12, size[1] / 5)
        lines = [self.write(picture, (20, size[1] * top), large, size[0] - 40, ink) for top in (0.1, 0.45)]
        for row in range(2 * bool(small_print)):
            lines.append(
                self.write(picture, (20, size[1] - (3.2 - 1.4 * row) * small_print), small_print, size[0] - 40, ink)
            )
        return picture, lines

    def slides(self, count: int, size: tuple[int, int]) -> tuple[list[Image.Image], list[str]]:
        """Ten frames a second. They open on an empty one, and fade into each other."""
        frames, lines = [Image.new("RGB", size, "white")] * 3, []
        for _ in range(count):
            slide, own = self.poster(size)
            frames += [Image.blend(frames[-1], slide, share) for share in (0.25, 0.5, 0.75)] + [slide] * 15
            lines += own
        return frames, lines


def write_video(path: Path, frames: Sequence[Image.Image], rate: float = 10) -> None:
    codec = cv2.VideoWriter.fourcc(*("VP90" if path.suffix == ".webm" else "mp4v"))
    video = cv2.VideoWriter(str(path), codec, rate, frames[0].size)
    for frame in frames:
        video.write(np.asarray(frame)[..., ::-1].copy())
    video.release()


def _scanned(drawn: Drawn) -> Drawn:
    drawn[0].rotate(0.4, Image.Resampling.BICUBIC, fillcolor="white").filter(ImageFilter.GaussianBlur(0.7)).save(
        content := io.BytesIO(), "JPEG", quality=70
    )
    return Image.open(content), drawn[1]


def _turned(drawn: Drawn, angle: int) -> Drawn:
    return drawn[0].rotate(angle, expand=True), drawn[1]


STILLS: dict[str, Callable[[Printer], Drawn]] = {
    "A screenshot of 1366 x 9000, 14 px print": lambda one: one.page((1366, 9000), 14, 190, 2, 60),
    "A phone's screenshot of 390 x 6000": lambda one: one.page((390, 6000), 13, 120),
    "A strip of 6000 x 60": lambda one: one.page((6000, 60), 22, 99, 3),
    "A column of 120 x 3000": lambda one: one.page((120, 3000), 14, 70),
    "A4 at 300 dpi, 6 pt": lambda one: _scanned(one.page((2480, 3508), 25, 110, 1, 260)),
    "A broadsheet at 300 dpi, 7 pt": lambda one: _scanned(one.page((4500, 6825), 29, 150, 6, 600)),
    "1080 x 1080 with 12 px small print": lambda one: one.poster((1080, 1080), 12),
    "1080 x 1920 with 12 px small print": lambda one: one.poster((1080, 1920), 12),
    "1920 x 1080 with 11 px small print": lambda one: one.poster((1920, 1080), 11),
    "728 x 90 with 9 px small print": lambda one: one.poster((728, 90), 9),
    "80 lines in 800 x 800": lambda one: one.page((800, 800), 12, 19.5, 2),
    "Upward": lambda one: _turned(one.poster((800, 500), 18), 90),
    "Upside down": lambda one: _turned(one.poster((800, 500), 18), 180),
    "Downward": lambda one: _turned(one.poster((800, 500), 18), 270),
    "White on transparency": lambda one: one.poster((800, 400), clear=True),
}


def draw_all(folder: Path, seed: int) -> Iterator[tuple[str, Path, list[str]]]:
    """Each file's kind, its path and its lines."""
    printer = Printer(seed)
    for number, (kind, draw) in enumerate(STILLS.items()):
        picture, lines = draw(printer)
        picture.save(path := folder / f"{seed}-{number}.png", compress_level=1)
        yield kind, path, lines
    for suffix in ("gif", "webp", "apng", "mp4", "mov", "webm"):
        (first, *rest), lines = printer.slides(4, (640, 360))
        path = folder / f"{seed}.{suffix}"
        if suffix in ("mp4", "mov", "webm"):
            write_video(path, [first, *rest])
        else:
            first.save(path, save_all=True, append_images=rest, duration=100, loop=0)
        yield "Animations and videos of four scenes", path, lines
    picture, lines = _scanned(printer.page((2480, 3508), 25, 110, 2, 200))
    picture.save(path := folder / f"{seed}.pdf", resolution=300)
    yield "A scan in a PDF", path, lines
