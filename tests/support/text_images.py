"""Images of known text, and helpers to read them with `mortar ocr`."""

import json
import random
from difflib import SequenceMatcher

from PIL import Image, ImageDraw, ImageFont

FONTS = {
    "sans": "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf",
    "serif": "/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf",
    "mono": "/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf",
    "chinese": "/usr/share/fonts/truetype/wqy/wqy-microhei.ttc",
}
WORDS = (
    *("anchor", "barrel", "cotton", "desert", "effort", "fabric", "gravel", "helmet", "insect"),
    *("jungle", "kettle", "locket", "meadow", "napkin", "oyster", "pepper", "quarry", "ribbon"),
    *("saddle", "timber", "update", "velvet", "walnut", "yogurt"),
)


def phrases(count, words, seed=0):
    generator = random.Random(seed)
    return [" ".join(generator.sample(WORDS, words)).capitalize() for _ in range(count)]


def font(size=22, name="sans"):
    return ImageFont.truetype(FONTS[name], size)


def place(size, items, face=None):
    """Draws each (x, y, text) in black on white."""
    image = Image.new("L", size, 255)
    for x, y, text in items:
        ImageDraw.Draw(image).text((x, y), text, font=face or font(), fill=0)
    return image


def paragraph(lines, face=None, margin=20):
    face = face or font()
    pitch = round(face.size * 1.6)
    width = round(max(map(face.getlength, lines)))
    items = [(margin, margin + row * pitch, line) for row, line in enumerate(lines)]
    return place((width + 2 * margin, len(lines) * pitch + 2 * margin), items, face)


def tight(text, face=None):
    """The text with no margin at all."""
    image = paragraph([text], face)
    return image.crop(image.point(lambda level: 255 - level).getbbox())


def texts(page):
    return [line["text"] for line in page["lines"]]


def words(page):
    return " ".join(texts(page)).split()


def in_order(expected, found):
    """The share of the expected items that were found in their order."""
    blocks = SequenceMatcher(a=expected, b=found, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) / len(expected)


def bounds(box):
    xs, ys = zip(*box, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


class Reader:
    """Reads Pillow images or files with one set of models, and returns their records."""

    def __init__(self, mortar, models, folder):
        self.mortar, self.models, self.folder = mortar, models, folder

    def save(self, image, name="image.png", **options):
        image.save(self.folder / name, **options)
        return self.folder / name

    def run(self, *arguments, **options):
        return self.mortar("ocr", "--models", self.models, *arguments, **options)

    def many(self, images, *flags, **options):
        paths = [
            self.save(image, f"{index}.png") if isinstance(image, Image.Image) else image
            for index, image in enumerate(images)
        ]
        output = self.run("--json", *flags, *paths, **options).stdout
        return [json.loads(line) for line in output.splitlines()]

    def __call__(self, image, *flags, **options):
        (page,) = self.many([image], *flags, **options)
        return page
