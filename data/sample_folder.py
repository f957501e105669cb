"""Write the synthetic ads into a folder. Only files that an earlier sample wrote are ever replaced."""

from pathlib import Path

from .errors import CoattError
from .files import checksum, file_checksum, publish
from .sample import POSTER_NAME, sample_files

_NOTICE_FILE = "SYNTHETIC.txt"
_NOTICE = "These ads are synthetic. Their artwork is by OpenMoji (openmoji.org), under CC BY-SA 4.0.\n"
_RECORD_FILE = ".drawn"  # the checksum of every file that was ever drawn there


def draw_sample(folder: Path, count: int, seed: int) -> None:
    if folder.is_file():
        raise CoattError(f"{folder} is a file. Give --out a new or empty folder.")
    present = [path for path in folder.iterdir() if not path.name.startswith(".")] if folder.exists() else []
    if present and not (folder / _NOTICE_FILE).exists():
        raise CoattError(f"{folder} holds other files. Give --out a new or empty folder.")
    at_stake = [
        path for path in present if POSTER_NAME.fullmatch(path.name) or path.name in ("statements.csv", "Symbols.json")
    ]
    _require_own(folder, at_stake, count, seed)
    publish(folder / _NOTICE_FILE, _NOTICE)
    written = set()
    for name, content in sample_files(count, seed):
        with (folder / _RECORD_FILE).open("a") as record:  # first, so that a kill leaves no file unrecorded
            record.write(f"{checksum(content)}\n")
        publish(folder / name, content)
        written.add(name)
    for path in at_stake:
        if path.name not in written:
            path.unlink()


def _require_own(folder: Path, paths: list[Path], count: int, seed: int) -> None:
    record = folder / _RECORD_FILE
    drawn = set(record.read_text().split()) if record.exists() else set()
    unknown = {file_checksum(path): path for path in paths}
    if unknown.keys() - drawn:  # a copy of the folder may lack the hidden record; a file that stays the same is safe
        drawn |= {checksum(content) for _, content in sample_files(count, seed)}
    if changed := [path for key, path in unknown.items() if key not in drawn]:
        raise CoattError(f"{min(changed)} is not as coatt drew it. Move it away, or give --out another folder.")
