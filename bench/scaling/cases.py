"""Each case writes an input of a given size into a folder, and returns the command's arguments."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image, ImageDraw, ImageFont

from bench.common import asset

Arguments = list[str | Path]
Case = Callable[[Path, int], Arguments]

FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
FLOATS = helper.make_tensor_type_proto(TensorProto.FLOAT, None)


def ocr(*arguments: str | Path) -> Arguments:
    return ["ocr", "--json", "-m", asset("ocr-v4"), *arguments]


def without_reading(*arguments: str | Path) -> Arguments:
    """The models would hide what the handling of files and pages costs."""
    return ocr("--no-detect", "--no-recognise", *arguments)


def page(rows: int, cells: list[str], pitch: int) -> Image.Image:
    image = Image.new("L", (len(cells) * pitch + 20, rows * 32 + 20), 255)
    draw, font = ImageDraw.Draw(image), ImageFont.truetype(FONT, 18)
    for row in range(rows):
        for column, text in enumerate(cells):
            draw.text((10 + column * pitch, 10 + row * 32), text, font=font, fill=0)
    return image


def pages(suffix: str) -> Case:
    def make(folder: Path, count: int) -> Arguments:
        image, path = page(1, ["Total"], 60), folder / f"pages.{suffix}"
        image.save(path, save_all=True, append_images=[image] * (count - 1), resolution=200)
        return without_reading(path)

    return make


def files(folder: Path, count: int) -> Arguments:
    image = page(1, ["Total"], 60)
    for number in range(count):
        (folder / str(number)).mkdir()
        image.save(folder / str(number) / "scan.png")
    return without_reading(folder, "--draw", folder / "pictures")


def lines(folder: Path, count: int) -> Arguments:
    page(count // 2, ["Fresh bread and butter"] * 2, 280).save(folder / "columns.png")
    return ocr(folder / "columns.png")


def cells(folder: Path, count: int) -> Arguments:
    page(count // 10, ["9.50"] * 10, 90).save(folder / "table.png")
    return ocr(folder / "table.png")


def save_model(folder: Path, nodes: list[onnx.NodeProto], kind: onnx.TypeProto) -> Path:
    graph = helper.make_graph(
        nodes,
        "scaling",
        [helper.make_value_info("x", kind)],
        [helper.make_value_info(nodes[-1].output[0], FLOATS)],
        [numpy_helper.from_array(np.eye(16, dtype=np.float32).reshape(16, 16, 1, 1), "weights")],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def json_input(item: object, kind: onnx.TypeProto) -> Case:
    def make(folder: Path, count: int) -> Arguments:
        (folder / "x.json").write_text(json.dumps([item] * count))
        model = save_model(folder, [helper.make_node("Relu", ["weights"], ["y"])], kind)
        return ["run", model, "-i", folder / "x.json"]

    return make


def nodes(provider: str) -> Case:
    def make(folder: Path, count: int) -> Arguments:
        names = ["x", *map(str, range(count))]
        chain = [
            helper.make_node("Sigmoid", [names[index]], [names[index + 1]])
            if index % 2
            else helper.make_node("Conv", [names[index], "weights"], [names[index + 1]])
            for index in range(count)
        ]
        image = helper.make_tensor_type_proto(TensorProto.FLOAT, [1, 16, 8, 8])
        return ["run", save_model(folder, chain, image), "--random", "--provider", provider]

    return make


MAPS = helper.make_sequence_type_proto(helper.make_map_type_proto(TensorProto.INT64, FLOATS))

# Each with its usual size.
CASES: dict[str, tuple[Case, int]] = {
    "TIFF pages": (pages("tif"), 150),
    "PDF pages": (pages("pdf"), 50),
    "Files that share a name, with `--draw`": (files, 300),
    "Lines in two columns": (lines, 100),
    "Cells of a table": (cells, 200),
    "JSON numbers": (json_input(0.25, FLOATS), 500_000),
    "JSON maps": (json_input({"1": 0.25}, MAPS), 20_000),
    "Graph nodes, stock CPU": (nodes("cpu"), 4000),
    "Graph nodes, fast-cpu": (nodes("fast-cpu"), 4000),
}
