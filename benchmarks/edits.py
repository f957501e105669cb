"""Draw seeded edits of real ads, and ads that share only a template. A file's name says which creative it is."""

import io
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from coatt.data.pictures.decoding import open_image

SEPARATOR = "--"  # between the creative and the edit
_HEADLINES = (
    "Fresh ideas for spring",
    "Meet the new range",
    "Made to last longer",
    "Your weekend starts here",
    "Small changes that matter",
    "Find what you love",
)
_BRANDS = ("Northway", "Calloway & Finch", "Brightmart", "Oakline", "Harbour Direct")


def resized(ad: Image.Image, rng: random.Random) -> Image.Image:
    scale = rng.uniform(0.4, 0.8)
    return ad.resize((round(scale * ad.width), round(scale * ad.height)), Image.Resampling.BICUBIC)


def recompressed(ad: Image.Image, rng: random.Random) -> Image.Image:
    ad.save(content := io.BytesIO(), "JPEG", quality=rng.randint(15, 50))
    return Image.open(content)


def cropped(ad: Image.Image, rng: random.Random) -> Image.Image:
    """Up to an eighth of each side is cut."""
    return ImageOps.crop(ad, tuple(round(rng.uniform(0, 0.125) * side) for side in ad.size * 2))


def priced(ad: Image.Image, rng: random.Random) -> Image.Image:
    ad, size = ad.copy(), min((ad.width * ad.height) ** 0.5 / 12, ad.height / 3)
    pen, font = ImageDraw.Draw(ad), ImageFont.load_default(size)
    text, place = f"${rng.randint(5, 199)}.99", [rng.uniform(0.2, 0.8) * side for side in ad.size]
    pen.rectangle(pen.textbbox(place, f" {text} ", font, "mm", stroke_width=4), rng.choice(["crimson", "navy"]))
    pen.text(place, text, "white", font, "mm")
    return ad


def all_at_once(ad: Image.Image, rng: random.Random) -> Image.Image:
    return recompressed(resized(cropped(priced(ad, rng), rng), rng), rng)


EDITS: Sequence[Callable[[Image.Image, random.Random], Image.Image]] = (
    resized,
    recompressed,
    cropped,
    priced,
    all_at_once,
)


def in_template(picture: Image.Image, headline: str, template: int) -> Image.Image:
    """The colours, layout, brand, button and small print are the template's."""
    rng = random.Random(template)
    ad = Image.new("RGB", (600, 500), tuple(rng.randint(0, 130) for _ in range(3)))
    side = rng.randint(160, 280)
    ad.paste(ImageOps.fit(picture, (side, side)), (40, 250 - side // 2))
    pen = ImageDraw.Draw(ad)
    pen.rounded_rectangle((370, 220, 560, 280), 12, "darkorange")
    for text, place, size in (
        (headline, (300, 55), 40),
        ("Shop now", (465, 250), 30),
        (_BRANDS[template % len(_BRANDS)], (300, 430), 36),
        ("Terms and conditions apply. Offer valid while stocks last.", (300, 478), 16),
    ):
        pen.text(place, text, "white", ImageFont.load_default(size), "mm")
    return ad


def drawn(files: Sequence[Path], count: int, seed: int) -> Iterator[tuple[str, Image.Image]]:
    """`count` of the ads with two edits each. Then a third as many creatives in templates, with an edit each.

    In every second template all ads have one headline, and differ only in their picture.
    """
    rng = random.Random(seed)
    files = rng.sample(list(files), len(files))
    for number, path in enumerate(files[: count + count // 3]):
        ad, name = open_image(path), f"ad-{number}"
        if number >= count:
            template, place = divmod(number - count, len(_HEADLINES))
            middle = ImageOps.crop(ad, (ad.width // 4, ad.height // 4))
            ad, name = in_template(middle, _HEADLINES[place * (template % 2)], seed + template), f"template-{number}"
        yield f"{name}{SEPARATOR}original", ad
        for edit in rng.sample(EDITS, 2 if number < count else 1):
            yield f"{name}{SEPARATOR}{edit.__name__}", edit(ad, rng)
