"""Look at a video a few times a second, by OpenCV's build of FFmpeg."""

import itertools
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import cv2
from PIL import Image

from . import limits
from .limits import OtherFormat, UnreadableImage
from .scenes import shown_in
from .shown import Shown

# OpenCV takes these only from the environment.
_SETTINGS = {
    # FFmpeg would follow a playlist to other files and hosts, and make a video of a text file.
    "OPENCV_FFMPEG_CAPTURE_OPTIONS": "format_whitelist;mov,matroska,avi,asf,flv,mpeg,mpegts,ogg",
    "OPENCV_FFMPEG_LOGLEVEL": "-8",  # quiet, since its errors become ours
}
_OPENING = threading.Lock()
_STEP, _MOST_LOOKS, _SEEK_FROM = 0.25, 240, 4.0  # in seconds; with longer steps, seeking is quicker than decoding all
_CUT_SHORT_BY = 2.0  # the sound or the last frame may last a little longer


def _open(stream: BinaryIO) -> cv2.VideoCapture:
    """The process's own settings are put back afterwards."""
    with _OPENING:
        before = {name: os.environ.pop(name) for name in _SETTINGS if name in os.environ}
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        os.environ.update(_SETTINGS)
        try:
            return cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 2])
        finally:
            for name in _SETTINGS:
                del os.environ[name]
            os.environ.update(before)
            cv2.utils.logging.setLogLevel(level)


def read(path: Path, page: int) -> Shown:
    with path.open("rb") as stream:  # given a name, FFmpeg would read patterns and protocols in it
        video = _open(stream)
        try:
            if not video.isOpened():
                raise OtherFormat
            video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            size = video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT)
            limits.require_pixels(*size, limits.MAX_FRAME_PIXELS)
            return shown_in(_frames(video))
        finally:
            video.release()


def _require_length(seconds: float) -> None:
    if seconds > 60 * limits.MAX_MINUTES:
        raise UnreadableImage(f"longer than the limit of {limits.MAX_MINUTES} minutes; cut the ad out of it")


def _frames(video: cv2.VideoCapture) -> Iterator[tuple[Image.Image, float]]:
    """A recording from a browser does not tell its length, and a frame may stand for any time."""
    rate = video.get(cv2.CAP_PROP_FPS)
    length = max(video.get(cv2.CAP_PROP_FRAME_COUNT), 0) / rate if rate > 0 else 0
    _require_length(length)
    step, since, frame = max(_STEP, length / _MOST_LOOKS), 0.0, None
    for number in itertools.count():
        if step >= _SEEK_FROM and (
            number * step >= length or not video.set(cv2.CAP_PROP_POS_MSEC, 1000 * number * step)
        ):
            break
        if not video.grab():
            break
        _require_length(now := video.get(cv2.CAP_PROP_POS_MSEC) / 1000)
        if frame is None or now - since >= 0.99 * (step / 2 if step >= _SEEK_FROM else max(step, now / _MOST_LOOKS)):
            if frame:
                yield frame, now - since
            since, frame = now, Image.fromarray(cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB))
    if frame:
        if step < _SEEK_FROM and length - now > _CUT_SHORT_BY and max(now / length, number / (length * rate)) < 0.8:
            raise UnreadableImage(f"damaged: it breaks off after {now:.0f} of {length:.0f} seconds; get the whole file")
        yield frame, max(length - since, step) if length - now < _CUT_SHORT_BY else step
