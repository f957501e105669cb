"""Pick the distinct scenes of an animation or a video, with only those in memory."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from .limits import UnreadableImage
from .shown import LONGEST_SIDE, Shown, shrunk

MOST_SCENES = 30
_SIDE, _LONGEST_SCENE_SIDE = 160, 1920
_CHANGED_FROM, _NEW_SCENE_FROM = 16, 0.0003  # in greys; and the share of the pixels, which one digit makes
_UNEXPLAINED_IN_A_FADE = 0.003
_GLIMPSE, _LONGEST_FADE = 0.2, 0.65  # in seconds; the first is too short to read
_FULL_FROM = 0.02  # the share of the pixels that differ from the rest


@dataclass(eq=False)
class _Scene:
    frame: Image.Image
    look: np.ndarray
    held: float  # in seconds, for which it looked like its frame
    seconds: float  # the same, with the like scenes that it stands for
    is_a_fade: bool = False

    def difference(self, other: "_Scene") -> float:
        return _changed(self.look, other.look)

    @property
    def fullness(self) -> float:
        """From 0, for an empty one, up to 1."""
        ground = np.full_like(self.look, np.median(self.look, (0, 1)))
        return min(_changed(self.look, ground) / _FULL_FROM, 1)


def _changed(first: np.ndarray, second: np.ndarray) -> float:
    return cv2.countNonZero(cv2.inRange(cv2.absdiff(first, second), (0,) * 3, (_CHANGED_FROM,) * 3) ^ 255) / _SIDE**2


def shown_in(frames: Iterable[tuple[Image.Image, float]]) -> Shown:
    """From RGB frames, each with its seconds. A frame may be overwritten once the next is asked for."""
    scenes: list[_Scene] = []
    differences = np.zeros((0, 0))
    size = (0, 0)
    for frame, seconds in frames:
        size, look = frame.size, frame.resize((_SIDE, _SIDE), Image.Resampling.BOX)
        new = _Scene(frame, np.asarray(look), seconds, seconds)
        from_new = np.array([new.difference(scene) for scene in scenes])
        if scenes and from_new.min() < _NEW_SCENE_FROM:
            same = scenes[from_new.argmin()]
            same.held, same.seconds = same.held + seconds, same.seconds + seconds
            continue
        new.frame = shrunk(frame, _LONGEST_SCENE_SIDE).copy()
        scenes.append(new)
        differences = np.pad(differences, (0, 1))
        differences[-1, :-1] = differences[:-1, -1] = from_new
        if len(scenes) > 2:
            scenes[-2].is_a_fade = _is_a_fade(*scenes[-3:])
        if len(scenes) > MOST_SCENES + 1:
            differences = _drop_one(scenes, differences)
    if not scenes:
        raise UnreadableImage("it has no frame that can be decoded; save it again as H.264 in MP4")
    if len(scenes) > MOST_SCENES:
        differences = _drop_one(scenes, differences, spare_last=False)
    return Shown(shrunk(_mostly_seen(scenes, differences), LONGEST_SIDE), size, _readable(scenes))


def _drop_one(scenes: list[_Scene], differences: np.ndarray, spare_last: bool = True) -> np.ndarray:
    """The one whose loss costs least: it is brief, and much like another, which takes its time. The last may go on."""
    others = differences + 2 * np.eye(len(scenes))
    costs = np.sqrt(others.min(1)) * [(scene.seconds + 2 * scene.held) / (1 + 99 * scene.is_a_fade) for scene in scenes]
    dropped = int(costs[: -1 if spare_last else None].argmin())
    scenes[others[dropped].argmin()].seconds += scenes[dropped].seconds
    del scenes[dropped]
    return np.delete(np.delete(differences, dropped, 0), dropped, 1)


def _mostly_seen(scenes: list[_Scene], differences: np.ndarray) -> Image.Image:
    """Scenes that hardly differ, as those of one shot, add up. An empty one is no ad's picture."""
    seen = (1 - differences / 0.1).clip(min=0) @ [scene.seconds for scene in scenes] + [scene.held for scene in scenes]
    seen *= [scene.fullness**2 + 1e-4 for scene in scenes]
    return scenes[len(scenes) - 1 - int(seen.round(6)[::-1].argmax())].frame


def _is_a_fade(*three: _Scene) -> bool:
    """Whether the middle one is brief, and a blend of the two beside it."""
    if three[1].held > _LONGEST_FADE:
        return False
    before, own, after = (scene.look.astype(np.float32) for scene in three)
    share = np.vdot(own - before, after - before) / max(np.vdot(after - before, after - before), 1)
    unexplained = np.abs(own - before - share * (after - before)).max(2) > _CHANGED_FROM
    return bool(0 < share < 1 and unexplained.mean() < min(_UNEXPLAINED_IN_A_FADE, three[1].difference(three[0]) / 4))


def _readable(scenes: list[_Scene]) -> list[Image.Image]:
    """Without the fades and glimpses between the others, whose print is half drawn."""
    whole = [scene for scene in scenes if not scene.is_a_fade or scene.held > _LONGEST_FADE] or scenes
    lasting = [scene for scene in whole if scene.seconds >= _GLIMPSE or scene is whole[-1]]
    is_enough = sum(scene.seconds for scene in lasting) >= 0.75 * sum(scene.seconds for scene in whole)
    return [scene.frame for scene in (lasting if is_enough else whole)]
