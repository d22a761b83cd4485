"""Draw the speed-ups as an SVG bar chart."""

from collections.abc import Mapping
from html import escape

WIDTH, LEFT, TOP, ROW, BAR = 760, 200, 84, 38, 14
SERIES = [("Mortar fast-cpu", "#c8501e"), ("OpenVINO, float32", "#9aa5b1")]


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def draw(title: str, setting: str, speedups: Mapping[str, tuple[float, float]]) -> str:
    """`speedups` holds, for each model, a value for each of the series."""
    unit = (WIDTH - LEFT - 60) / max(1, *(max(pair) for pair in speedups.values()))
    bottom = TOP + ROW * len(speedups)
    height = bottom + 28
    shapes = [
        box(0, 0, WIDTH, height, "#fff"),
        text(16, 26, title, 'font-size="16" font-weight="bold"'),
        text(16, 46, setting, 'fill="#616e7c"'),
        box(LEFT + unit, TOP - 4, 1, bottom - TOP + 4, "#1f2933"),
        text(LEFT + unit, bottom + 16, "stock ONNX Runtime", 'text-anchor="middle"'),
    ]
    for index, (label, colour) in enumerate(SERIES):
        x = LEFT + 150 * index
        shapes += [box(x, 59, 12, 12, colour), text(x + 18, 70, label)]
    for row, (name, pair) in enumerate(speedups.items()):
        top = TOP + ROW * row
        shapes.append(text(LEFT - 10, top + BAR + 5, name, 'text-anchor="end"'))
        for index, (speedup, (_, colour)) in enumerate(zip(pair, SERIES, strict=True)):
            y = top + index * (BAR + 1)
            shapes.append(box(LEFT, y, speedup * unit, BAR, colour))
            shapes.append(text(LEFT + max(speedup, 1) * unit + 6, y + BAR - 2, f"{speedup:.2f}×"))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#1f2933">'
    )
    return "\n".join([opening, f"<title>{escape(title)}</title>", *shapes, "</svg>", ""])
