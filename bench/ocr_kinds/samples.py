"""Seeded images of text that is easy to lose, double or split, each with its true text."""

import io
import random
import string
from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

FONTS = (
    *("DejaVuSans", "DejaVuSerif", "DejaVuSansMono", "DejaVuSans-Bold"),
    *("LiberationSans-Regular", "LiberationSerif-Regular", "LiberationMono-Regular"),
    *("LiberationSans-Bold", "LiberationSerif-Bold"),
)
LABELS = ("Apples", "Bricks", "Cable", "Doors", "Fees", "Glass", "Nails", "Paper", "Rent", "Tax")
TITLES = (
    *("Sale", "Notice", "Concert", "Jazz", "Market", "Wanted", "Closed", "Danger", "Welcome"),
    *("Stop", "Free", "Big day", "For rent", "Annual report", "Contents", "Invoice", "Summary"),
)
SMALL_PRINT = (
    "Tickets cost {} euros at the door and less online.",
    "Call extension {} before noon to book a table.",
    "The offer ends when the first {} have been sold.",
    "Take bus {} from the station and walk up the hill.",
)

Font = ImageFont.FreeTypeFont


@dataclass
class Sample:
    image: Image.Image
    rows: list[str]


def pick_font(chance: random.Random, smallest: int, largest: int) -> Font:
    return ImageFont.truetype(f"{chance.choice(FONTS)}.ttf", chance.randint(smallest, largest))


def pick_title(chance: random.Random, in_capitals: bool) -> str:
    title = chance.choice(TITLES)
    return title.upper() if in_capitals else title


def blank(width: float, height: float) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("L", (round(width), round(height)), 255)
    return image, ImageDraw.Draw(image)


def grid(chance: random.Random, cells: list[list[str]]) -> Sample:
    font = pick_font(chance, 14, 36)
    widest = max(font.getlength(cell) for row in cells for cell in row)
    width = round(widest + font.size * chance.uniform(1.2, 4))
    height = round(font.size * chance.uniform(1.35, 2.3))
    rules = chance.choice(["none", "rows", "all"])
    anchor, inset = chance.choice([("mm", 0.5), ("mm", 0.5), ("rm", 1 - 0.5 * font.size / width)])
    image, draw = blank(width * len(cells[0]) + 40, height * len(cells) + 40)
    for row, texts in enumerate(cells):
        for column, text in enumerate(texts):
            left, top = 20 + column * width, 20 + row * height
            draw.text((left + round(inset * width), top + height // 2), text, 0, font, anchor)
            if rules == "all":
                draw.rectangle((left, top, left + width, top + height), outline=0)
            elif rules == "rows":
                draw.line((left, top + height, left + width, top + height), 0)
    return Sample(image, [" ".join(row) for row in cells])


def table(chance: random.Random) -> Sample:
    """Lone digits beside labels."""
    columns = chance.randint(2, 4)
    rows = [
        [label, *chance.choices(string.digits, k=columns)]
        for label in chance.sample(LABELS, chance.randint(3, 6))
    ]
    return grid(chance, [["Name", *"ABDE"[:columns]], *rows])


def amounts(chance: random.Random) -> Sample:
    """Some have a minus, up to five spaces away."""
    gap = " " * chance.randint(1, 5)
    rows = [
        [label, chance.choice(["", f"-{gap}"]) + f"{chance.uniform(1, 500):.2f}"]
        for label in chance.sample(LABELS, chance.randint(2, 5))
    ]
    return grid(chance, rows)


def poster(chance: random.Random) -> Sample:
    """A large headline above small print."""
    width, height = chance.choice([(1200, 900), (1600, 1200), (900, 1300), (2000, 1400)])
    title = pick_title(chance, in_capitals=chance.choice([True, False]))
    font = pick_font(chance, 120, 480)
    font = font.font_variant(size=int(font.size * min(1, (width - 140) / font.getlength(title))))
    image, draw = blank(width, height)
    corner = 60, chance.randint(30, chance.choice([120, height - int(font.size) - 260]))
    draw.text(corner, title, 0, font)
    below = round(draw.textbbox(corner, title, font)[3]) + 40
    small = pick_font(chance, 12, 24)
    lines = [line.format(chance.randint(2, 999)) for line in chance.sample(SMALL_PRINT, 2)]
    top = chance.choice([below, chance.randint(below, height - 100), height - 100])
    for row, line in enumerate(lines):
        draw.text((80, top + round(1.5 * small.size) * row), line, 0, small)
    return Sample(image, [title, *lines])


def codes(chance: random.Random) -> Sample:
    """Addresses, hashes and paths, which hold no space."""

    def digits(count: int, alphabet: str = string.digits) -> str:
        return "".join(chance.choices(alphabet, k=count))

    def word() -> str:
        return chance.choice(LABELS).lower()

    hexadecimal = "0123456789abcdef"
    choices = [
        f"https://example.com/{word()}/{digits(6, hexadecimal)}/{word()}_v{digits(1)}.tar.gz",
        f"www.example.org/{word()}?id={digits(5)}&page={digits(2)}",
        digits(chance.randint(12, 32), hexadecimal),
        "-".join(digits(count, hexadecimal) for count in (8, 4, 4, 12)),
        f"{digits(3, 'ABEFHKMNRT')}-{digits(4)}/{digits(3)}-{digits(1, 'ABEF')}{digits(1)}",
        f"/srv/{word()}/{word()}{digits(2)}/part-{digits(4)}.csv",
        f"{word()}.{word()}{digits(2)}@example.net",
        f"10.{chance.randint(0, 255)}.{chance.randint(0, 255)}.{digits(1)}:8{digits(3)}",
    ]
    lines = chance.sample(choices, 4)
    font = pick_font(chance, 13, 30)
    pitch = round(font.size * chance.uniform(1.4, 1.9))
    image, draw = blank(max(map(font.getlength, lines)) + 60, 4 * pitch + 60)
    for row, line in enumerate(lines):
        draw.text((30, 30 + row * pitch), line, 0, font)
    return Sample(image, lines)


def spaced(chance: random.Random) -> Sample:
    """A heading with 0.1 to 0.45 em between its letters."""
    title = pick_title(chance, in_capitals=chance.choice([True, True, False]))
    font = pick_font(chance, 18, 48)
    extra = font.size * chance.uniform(0.1, 0.45)
    image, draw = blank(font.getlength(title) + extra * len(title) + 60, font.size + 70)
    left = 30.0
    for letter in title:
        draw.text((left, 30), letter, 0, font)
        left += font.getlength(letter) + extra
    return Sample(image, [title])


def scanned(chance: random.Random, image: Image.Image) -> Image.Image:
    image = image.rotate(chance.uniform(-1.5, 1.5), Image.Resampling.BICUBIC, fillcolor=255)
    image = image.filter(ImageFilter.GaussianBlur(0.5)).point(lambda level: 30 + level * 0.8)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=60)
    return Image.open(file)


KINDS: dict[str, Callable[[random.Random], Sample]] = {
    "tables": table,
    "amounts": amounts,
    "posters": poster,
    "codes": codes,
    "spaced": spaced,
}


def make(kind: str, seed: int) -> Sample:
    """One in five looks scanned, and one in ten is light on dark."""
    chance = random.Random(f"{kind} {seed}")
    sample = KINDS[kind](chance)
    if seed % 5 == 4:
        sample.image = scanned(chance, sample.image)
    elif seed % 10 == 7:
        sample.image = ImageOps.invert(sample.image)
    return sample
