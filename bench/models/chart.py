"""Draw the speed-ups as an SVG bar chart."""

from collections.abc import Mapping
from html import escape

from bench.models.engines import FAST, OPENVINO, OPENVINO_BF16

WIDTH, LEFT, TOP, GAP, BAR = 760, 200, 84, 9, 12
SERIES = {
    "int8": ("Mortar, int8", "#7a2a0a"),
    "bf16": ("Mortar, bf16", "#f0a04b"),
    FAST: ("Mortar, exact", "#c8501e"),
    OPENVINO_BF16: ("OpenVINO, bf16", "#616e7c"),
    OPENVINO: ("OpenVINO, float32", "#9aa5b1"),
}


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def draw(title: str, setting: str, speedups: Mapping[str, Mapping[str, float]]) -> str:
    """`speedups` holds, for each model, a value for each of the series that were measured."""
    shown = [name for name in SERIES if name in next(iter(speedups.values()))]
    unit = (WIDTH - LEFT - 60) / max(1, *(max(row.values()) for row in speedups.values()))
    row_height = len(shown) * (BAR + 1) + GAP
    bottom = TOP + row_height * len(speedups)
    height = bottom + 28
    shapes = [
        box(0, 0, WIDTH, height, "#fff"),
        text(16, 26, title, 'font-size="16" font-weight="bold"'),
        text(16, 46, setting, 'fill="#616e7c"'),
        box(LEFT + unit, TOP - 4, 1, bottom - TOP + 4, "#1f2933"),
        text(LEFT + unit, bottom + 16, "stock ONNX Runtime", 'text-anchor="middle"'),
    ]
    for index, name in enumerate(shown):
        x, (label, colour) = 16 + 145 * index, SERIES[name]
        shapes += [box(x, 59, 12, 12, colour), text(x + 18, 70, label)]
    for row, (model, values) in enumerate(speedups.items()):
        top = TOP + row_height * row
        shapes.append(text(LEFT - 10, top + row_height / 2, model, 'text-anchor="end"'))
        for index, name in enumerate(shown):
            y, speedup = top + index * (BAR + 1), values[name]
            shapes.append(box(LEFT, y, speedup * unit, BAR, SERIES[name][1]))
            label_x = LEFT + max(speedup, 1) * unit + 6
            shapes.append(text(label_x, y + BAR - 2, f"{speedup:.2f}×", 'font-size="11"'))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#1f2933">'
    )
    return "\n".join([opening, f"<title>{escape(title)}</title>", *shapes, "</svg>", ""])
