"""The measurements, on the photo on standard input. They run where PyTorch is installed."""

import functools
import io
import sys
import time
from collections.abc import Callable
from typing import Any

import mortar
import numpy as np
import torch
from PIL import Image
from torchvision import transforms

from bench.common import medians, print_heading, print_row

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def milliseconds(call: Callable[[], object]) -> float:
    call()
    count, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < 0.05:
        call()
        count += 1
    return elapsed / count * 1e3


def letterbox(image: Image.Image) -> Image.Image:
    factor = 640 / max(image.size)
    size = round(image.width * factor), round(image.height * factor)
    boxed = Image.new("RGB", (640, 640), (114, 114, 114))
    boxed.paste(
        image.resize(size, Image.Resampling.BILINEAR), ((640 - size[0]) // 2, (640 - size[1]) // 2)
    )
    return boxed


def recipes() -> dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]]:
    """Each as torchvision's transform and as Mortar's call."""

    def classifier(interpolation: Any) -> Any:
        steps = [transforms.Resize(256, interpolation), transforms.CenterCrop(224)]
        steps += [transforms.ToTensor(), transforms.Normalize(MEAN, DEVIATION)]
        return transforms.Compose(steps)

    return {
        "ImageNet": (
            classifier(transforms.InterpolationMode.BILINEAR),
            lambda image: mortar.preprocess(image, "imagenet").tensor,
        ),
        "ImageNet, bicubic": (
            classifier(transforms.InterpolationMode.BICUBIC),
            lambda image: mortar.preprocess(image, "imagenet", filter="bicubic").tensor,
        ),
        "Letterbox 640": (
            transforms.Compose([letterbox, transforms.ToTensor()]),
            lambda image: mortar.preprocess(image, size=640, fit="letterbox", padding=114).tensor,
        ),
    }


def compare(photo: Image.Image) -> None:
    file = io.BytesIO()
    photo.save(file, "JPEG", quality=90)
    jpeg = file.getvalue()
    decoded = Image.open(file).convert("RGB")
    pixels = np.asarray(decoded)
    for name, (theirs, ours) in recipes().items():
        calls = [
            functools.partial(theirs, decoded),
            functools.partial(ours, pixels),
            functools.partial(transforms.Compose([io.BytesIO, Image.open, theirs]), jpeg),
            functools.partial(ours, jpeg),
        ]
        times = medians([functools.partial(milliseconds, call) for call in calls], rounds=5)
        cells = [
            cell
            for peer, own in (times[:2], times[2:])
            for cell in (f"{peer:.2f} ms", f"{own:.2f} ms ({peer / own:.1f}×)")
        ]
        error = max(
            np.abs(theirs(decoded).numpy() - ours(each)[0]).max() for each in (pixels, jpeg)
        )
        print_row(f"{photo.width} × {photo.height}, {name}", *cells, f"{error:.0e}")


def main() -> None:
    torch.set_num_threads(1)
    photo = Image.open(io.BytesIO(sys.stdin.buffer.read())).convert("RGB")
    print_heading(
        "Photo and steps",
        "From pixels: torchvision",
        "Mortar",
        "From a JPEG: torchvision",
        "Mortar",
        "Largest difference",
        align_right=True,
    )
    compare(photo)
    compare(photo.resize((4032, 3024)))


if __name__ == "__main__":
    main()
