"""Turn a decoded image of any mode, profile and transparency into plain sRGB."""

import functools
import io

import numpy as np
from PIL import Image, ImageChops, ImageCms, ImageFilter

from .shown import shrunk

WHITE, _GREY, _DARK = 255, 128, 32
_LIGHT_FROM, _DARK_BELOW = 200, 80
_LEAST_CLEAR, _LEAST_OF_THE_OUTLINE = 0.15, 0.1  # less is a card with round corners; and a speck
_JUDGED_SIDE = 1024


def as_rgb(image: Image.Image) -> Image.Image:
    """The image itself, if it is that already."""
    if is_deep(image):
        return Image.fromarray(_eight_bits(np.asarray(image))).convert("RGB")
    if not image.has_transparency_data:
        return _in_srgb(image, image)
    layer = image.convert("RGBA")
    ground = Image.new("RGB", image.size, (ground_for(layer),) * 3)
    ground.paste(_in_srgb(layer.convert("RGB"), image), mask=layer.getchannel("A"))
    return ground


def is_deep(image: Image.Image) -> bool:
    """Whether it is grey of more than eight bits, which convert() would clip and not scale."""
    return image.mode.startswith("I") or image.mode == "F"


def _eight_bits(values: np.ndarray) -> np.ndarray:
    """Files do not say what white is. It is the first of the usual values that none of the pixels exceeds."""
    values = np.nan_to_num(values, posinf=0).clip(min=0)
    highest = float(values.max())
    white = next((white for white in (1, 255, 65535) if highest <= 1.1 * white), highest)
    if white == 65535:
        return (values.clip(max=white) // 256).astype(np.uint8)
    return (values.clip(max=white) * np.float32(255 / white)).astype(np.uint8)


def ground_for(layer: Image.Image) -> int:
    """A grey on which an RGBA image can be seen: white, unless what borders on its clear parts is light."""
    small = shrunk(layer, _JUDGED_SIDE)
    alpha = small.getchannel("A")
    if np.mean(np.asarray(alpha) < 128) < _LEAST_CLEAR:
        return WHITE
    is_outline = (
        np.asarray(ImageChops.subtract(alpha, alpha.filter(ImageFilter.MinFilter(3)))) > np.asarray(alpha).max() / 4
    )
    outline = np.asarray(small.convert("L"))[is_outline]
    if not len(outline) or np.mean(outline >= _LIGHT_FROM) < _LEAST_OF_THE_OUTLINE:
        return WHITE
    return _DARK if np.mean(outline < _DARK_BELOW) < _LEAST_OF_THE_OUTLINE else _GREY


def _in_srgb(pixels: Image.Image, source: Image.Image) -> Image.Image:
    if transform := colour_transform(source):
        return ImageCms.applyTransform(pixels if pixels.mode == "CMYK" else pixels.convert("RGB"), transform) or pixels
    return pixels if pixels.mode == "RGB" else pixels.convert("RGB")


def colour_transform(image: Image.Image) -> ImageCms.ImageCmsTransform | None:
    """None if its colours are sRGB already."""
    profile = image.info.get("icc_profile")
    return _transform(profile, "CMYK" if image.mode == "CMYK" else "RGB") if isinstance(profile, bytes) else None


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        # With no cache of its own, a transform may serve several threads.
        flags = ImageCms.Flags.NOCACHE
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", flags=flags
        )
    except ImageCms.PyCMSError:  # viewers ignore a profile that does not fit
        return None
    samples = Image.fromarray(np.uint8(51 * np.indices((6, 6, 6)).reshape(3, 1, -1).T))
    if mode == "RGB" and np.abs(np.asarray(ImageCms.applyTransform(samples, transform), int) - samples).max() <= 3:
        return None
    return transform
