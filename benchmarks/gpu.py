"""Time whole extraction on a GPU, beside the same networks in float32, one image at a time.

python -m benchmarks.gpu [--ads DIR]

The networks have the default preset's sizes and seeded weights, so it downloads nothing. It needs no OpenVINO.
"""

import tempfile
from pathlib import Path

import click
import torch

from coatt.data.device import Device, pick_device
from coatt.data.process import keep_freed_memory, usable_cores
from coatt.data.sample_folder import draw_sample
from coatt.extract.extractor import Extractor
from coatt.extract.presets import NetworkChoice
from coatt.extract.runtimes.on_gpu import GpuRuntime

from . import seeded_networks
from .shards import seconds_per_ad
from .timing import pictures


def compare(device: Device, folders: dict[str, str], paths: list[Path], scratch: Path) -> tuple[float, float]:
    """The seconds of an ad: ours, and the baseline's on an eighth of the ads."""
    networks, plain = (
        NetworkChoice(**folders).resolve(),
        GpuRuntime(device._replace(dtype=torch.float32), 1, most_calls=1),
    )
    plain.workers = 1
    return (
        seconds_per_ad(Extractor(networks, GpuRuntime(device, usable_cores())), paths, scratch),
        seconds_per_ad(Extractor(networks, plain), paths[: max(len(paths) // 8, 4)], scratch),
    )


@click.command()
@click.option("--ads", type=click.Path(exists=True, path_type=Path), help="Without it, drawn posters.")
@click.option("--count", default=1000)
def main(ads: Path | None, count: int) -> None:
    if (device := pick_device()).place.type != "cuda":
        raise click.ClickException("Torch finds no GPU that it can use.")
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if not ads:
            draw_sample(ads := scratch / "ads", count, seed=0)
        folders = seeded_networks.write_all(scratch, full_size=True)
        ours, theirs = compare(device, folders, pictures(ads)[:count], scratch / "shards")
    click.echo(f"{device.name}: {ours:.3g} s an ad, against {theirs:.3g} s: {theirs / ours:.1f}x")
    click.echo(f"At most {torch.cuda.max_memory_allocated() / 1e9:.1f} GB of its memory")


if __name__ == "__main__":
    main()
