"""Run by `./dev test abuse` alone."""

import json
import random
import subprocess
from pathlib import Path

from text_images import font, phrases, place, texts

KINDS = [
    *[(mode, "png") for mode in ("L", "P", "RGBA")],
    *[(mode, "jpg") for mode in ("L", "RGB", "CMYK")],
    *[("RGB", kind) for kind in ("webp", "bmp", "tif")],
    ("L", "tif"),
    ("L", "pdf"),
]


def write_images(folder, count):
    """Returns the text of each, or None for one that is cut short."""
    generator = random.Random(0)
    expected = []
    for number, line in enumerate(phrases(count, 2)):
        size = (generator.randrange(280, 700), generator.randrange(60, 700))
        image = place(size, [(10, 10, line)], font(generator.randrange(16, 30)))
        mode, kind = generator.choice(KINDS)
        path = folder / f"{number}.{kind}"
        turned = image.rotate(generator.choice([0, 0, 0, 90, 180]), expand=True)
        turned.convert(mode).save(path, resolution=200)
        damaged = generator.random() < 0.05
        if damaged:
            path.write_bytes(path.read_bytes()[:60])
        expected.append(None if damaged else line)
    return expected


def measure(process):
    """Peak memory in MiB, and the number of open files."""
    folder = Path(f"/proc/{process.pid}")
    peak = (folder / "status").read_text().split("VmHWM:")[1].split()[0]
    return int(peak) / 1024, len(list((folder / "fd").iterdir()))


def test_memory_stays_level_over_a_thousand_mixed_images(build_dir, assets, tmp_path):
    expected = write_images(tmp_path, 1000)
    # Standard input comes last and stays open, which keeps the process there to be measured.
    command = [build_dir / "bin/mortar", "ocr", "--json", "-m", assets / "ocr-v4", tmp_path, "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **pipes) as process:
        pages = [json.loads(process.stdout.readline()) for _ in range(200)]
        early, _ = measure(process)
        pages += [json.loads(process.stdout.readline()) for _ in range(800)]
        late, open_files = measure(process)
    print(f"peak memory: {early:.1f} MiB after 200 images, {late:.1f} MiB after 1000")
    assert late <= 1.1 * early
    assert open_files < 10
    assert ["error" in page for page in pages] == [line is None for line in expected]
    right = [texts(page) == [line] for page, line in zip(pages, expected, strict=True) if line]
    assert sum(right) > 0.9 * len(right)
