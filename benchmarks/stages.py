"""Each stage's time on one core, and its share of that core's peak for matrix products.

python -m benchmarks.stages --ads DIR
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from coatt.data.device import Device, pick_device
from coatt.data.pictures.decoding import open_ad, open_image
from coatt.data.process import keep_freed_memory
from coatt.extract.encoders.ocr import TextReader
from coatt.extract.encoders.siglip import ImageTower, TextTower
from coatt.extract.presets import NetworkChoice
from coatt.extract.regions.boxes import WINDOWS
from coatt.extract.regions.detr import Detr

from .speed import pictures, seconds_each


@click.command()
@click.option("--ads", type=click.Path(exists=True, path_type=Path), required=True)
@torch.no_grad()
def main(ads: Path) -> None:
    torch.set_num_threads(1)
    keep_freed_memory()
    networks, device, paths = NetworkChoice("small").resolve(), pick_device(), pictures(ads)[:32]
    images, square = list(map(open_image, paths)), torch.randn(2048, 2048).to(device.dtype)

    def each(work: Callable[[Any], object], items: list[Any]) -> float:
        return seconds_each(lambda part: list(map(work, part)), items, 8)

    peak = 2 * 2048**3 / each(square.matmul, [square] * 32)
    click.echo(
        f"Peak: {peak / 1e9:.0f} GFLOP/s in {device.dtype}\n\n"
        "| Stage | Seconds | GFLOP | Share of the peak |\n|---|---|---|---|"
    )
    stages: dict[str, tuple[Any, str, Callable[[Any, Any], object]]] = {
        "DETR ResNet-50, an ad": (Detr, "detector", lambda run, image: run([image])),
        "SigLIP 2 with its regions and cells, an ad": (
            ImageTower,
            "encoder",
            lambda run, image: run([image], WINDOWS[None]),
        ),
        "SigLIP 2, 16 statements": (TextTower, "encoder", lambda run, _: run(["i should buy this"] * 16)),
    }
    for title, (kind, part, call) in stages.items():
        with (
            FlopCounterMode(display=False) as counter,
            sdpa_kernel(SDPBackend.MATH),
        ):  # it cannot see into fused kernels
            call(kind(getattr(networks, part), Device(device.place, torch.float32)), images[0])
        run, work = kind(getattr(networks, part), device), counter.get_total_flops()
        seconds = each(lambda image, run=run, call=call: call(run, image), images)  # type: ignore[misc]
        click.echo(f"| {title} | {seconds:.3f} | {work / 1e9:.0f} | {work / seconds / peak:.0%} |")
    seconds = each(TextReader(networks.ocr, 1, 1, False), list(map(open_ad, paths)))
    click.echo(f"| Printed text, an ad | {seconds:.3f} | not counted | |")
    click.echo(f"| Decoding, an ad | {each(open_image, paths):.3f} | | |")


if __name__ == "__main__":
    main()
