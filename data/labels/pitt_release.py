"""Download everything that the paper's experiment reads."""

from pathlib import Path

from ..download import download, unzip

_ARCHIVES = [
    "https://people.cs.pitt.edu/~kovashka/ads/annotations_images.zip",
    *(f"https://storage.googleapis.com/ads-dataset/subfolder-{number}.zip" for number in range(11)),
]
_CLUSTERS = "https://raw.githubusercontent.com/yekeren/ADVISE/master/data/additional/clustered_symbol_list.json"
_GLOVE = "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip"


def download_release(out: Path, mirror: str | None = None) -> None:
    def fetch(url: str, folder: Path) -> Path:
        name = url.rpartition("/")[2]
        source = f"{mirror.rstrip('/')}/{name}" if mirror else url
        return download(
            source, folder / name, f"Run this again, or get the file from its authors and put it in {folder}."
        )

    for url in _ARCHIVES:
        archive = fetch(url, out / "archives")
        if not (unpacked := archive.with_suffix(".unpacked")).exists():
            unzip(archive, out / "ads")
            unpacked.touch()
    fetch(_CLUSTERS, out / "ads" / "image")
    fetch(_GLOVE, out)
