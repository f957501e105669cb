"""Look at a video a few times a second, by OpenCV's build of FFmpeg."""

import itertools
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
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
_CUT_SHORT_BY, _WHOLE_FROM = 2.0, 0.8  # seconds, and a share. The sound or the last frame may last a little longer.
_STEADY_RATE = 20  # frames a second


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
    step = max(_STEP, length / _MOST_LOOKS)
    looks = _by_seeking(video, length, step) if step >= _SEEK_FROM else _in_order(video, length, rate, step)
    for (since, frame), (until, _) in itertools.pairwise(itertools.chain(looks, [(length, None)])):
        assert frame is not None
        yield Image.fromarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)), until - since if until > since else step


def _by_seeking(video: cv2.VideoCapture, length: float, step: float) -> Iterator[tuple[float, np.ndarray]]:
    for now in np.arange(0, length, step).tolist():
        if video.set(cv2.CAP_PROP_POS_MSEC, 1000 * now) and video.grab():
            yield now, video.retrieve()[1]
        elif now < _WHOLE_FROM * length:
            raise _broken_off(now, length)


def _in_order(video: cv2.VideoCapture, length: float, rate: float, step: float) -> Iterator[tuple[float, np.ndarray]]:
    """A screen recording has frames only while something moves, so there the last before a pause counts too."""
    now, due, count, passed = 0.0, 0.0, 0, None
    while video.grab():
        before, now, count = now, video.get(cv2.CAP_PROP_POS_MSEC) / 1000, count + 1
        _require_length(now)
        if passed is not None and now - before >= step:
            yield before, passed
        passed = video.retrieve()[1] if now < due and rate < _STEADY_RATE else None
        if now >= due:
            due = now + 0.99 * max(step, now / _MOST_LOOKS)
            yield now, video.retrieve()[1]
    if passed is not None:
        yield now, passed
    if count and length - now > _CUT_SHORT_BY and max(now / length, count / (length * rate)) < _WHOLE_FROM:
        raise _broken_off(now, length)


def _broken_off(now: float, length: float) -> UnreadableImage:
    return UnreadableImage(f"damaged: it breaks off after {now:.0f} of {length:.0f} seconds; get the whole file")
