"""Seeded pages, each with a heading, some prose and a table, as HTML for a browser to lay out."""

import random
from collections.abc import Callable
from dataclasses import dataclass

WORDS = """account annual balance bridge budget cable carbon central change charge council copper
delivery design district energy engine estate export filter freight garden general harbour health
import insurance kitchen labour licence lighting market material medical meeting monthly motor
network northern office order packing payment planning power printing project public quality repair
report research road safety sample school service silver steel storage supply survey system timber
training travel valve water window for of and with the to in per""".split()  # noqa: SIM905
FONTS = ["DejaVu Sans", "DejaVu Serif", "Liberation Sans", "Liberation Serif", "Liberation Mono"]
STYLES = {
    "grid": "td, th {border: 1px solid #333}",
    "row rules": "td, th {border-bottom: 1px solid #555}",
    "column rules": "td, th {border: solid #333; border-width: 0 1px} th,table {border:1px solid}",
    "header rule": "th {border-bottom: 1px solid} table {border: solid; border-width: 2px 0}",
    "striped": "tr:nth-child(even) {background: #e8e8e8} th {background: #234; color: white}",
    "no rules": "",
}


@dataclass
class Sample:
    style: str
    html: str
    rows: list[list[str]]


def words(generator: random.Random, least: int, most: int) -> str:
    first = generator.choice(WORDS[:-8]).capitalize()
    return " ".join([first, *generator.choices(WORDS, k=generator.randint(least, most) - 1)])


def prose(generator: random.Random) -> str:
    return " ".join(f"{words(generator, 6, 14)}." for _ in range(generator.randint(1, 3)))


def column_kinds(generator: random.Random) -> list[tuple[str, Callable[[], str]]]:
    """How each column is aligned, and what makes its cells."""
    number = generator.randint
    kinds = {
        "word": ("left", lambda: words(generator, 1, 2)),
        "phrase": ("left", lambda: words(generator, 3, 5)),
        "text": ("left", lambda: words(generator, 3, 14)),
        "count": (generator.choice(["right", "center"]), lambda: str(number(1, 999))),
        "amount": ("right", lambda: f"{number(100, 2_000_000) / 100:,.2f}"),
        "date": ("left", lambda: f"20{number(10, 29)}-{number(1, 12):02}-{number(1, 28):02}"),
    }
    names = generator.choice(
        [
            ["phrase", "phrase"],
            ["word", "text"],
            ["phrase", "phrase", "phrase"],
            ["word", "text", "amount"],
            ["date", "phrase", "count", "amount"],
            *(["word", *generator.choices(["word", "count", "amount", "date"], k=count)]
              for count in (1, 2, 3, 4, 5)),
        ]
    )  # fmt: skip
    return [kinds[name] for name in names]


def sample(seed: int) -> Sample:
    generator = random.Random(seed)
    style = list(STYLES)[seed % len(STYLES)]
    columns = column_kinds(generator)
    rows = [[words(generator, 1, 2) for _ in columns]]
    gaps = generator.choice([0, 0, 0.12]) if len(columns) > 2 else 0
    for _ in range(generator.randint(3, 9)):
        cells = [make() for _, make in columns]
        rows.append(cells[:1] + [cell * (generator.random() >= gaps) for cell in cells[1:]])

    def wrap(cell: str) -> str:
        return "normal" if " " in cell else "pre"

    def row_html(cells: list[str], tag: str) -> str:
        return "".join(
            f"<{tag} style='text-align: {align}; white-space: {wrap(cell)}'>{cell}</{tag}>"
            for cell, (align, _) in zip(cells, columns, strict=True)
        )

    body = "".join(f"<tr>{row_html(row, 'td' if at else 'th')}</tr>" for at, row in enumerate(rows))
    html = f"""<section id="p{seed}"><style>#p{seed} {{
        font: {generator.choice([9, 10, 11, 12])}pt "{generator.choice(FONTS)}"; break-after: page;
        table {{border-collapse: collapse; font: inherit;
                width: {generator.choice(["auto", "100%"])}}}
        td, th {{padding: {generator.uniform(0.15, 0.6):.2f}em {generator.uniform(0.7, 1.5):.2f}em;
                 vertical-align: {generator.choice(["top", "top", "middle"])}}}
        {STYLES[style]} }}</style>
        <h2>{words(generator, 2, 4)}</h2><p>{prose(generator)}</p><table>{body}</table>
        <p>{prose(generator)}</p></section>"""
    return Sample(style, html, rows)
