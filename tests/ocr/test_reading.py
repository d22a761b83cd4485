"""What is read from images that other readers get wrong."""

import random

import pytest
from PIL import Image, ImageOps
from text_images import bounds, font, in_order, paragraph, phrases, place, texts, tight, words

LINES = phrases(3, 3)
SENTENCES = [
    "The quick brown fox jumps over a lazy dog, and it is not in a hurry.",
    "Wir fahren am Montag mit dem Zug in die Stadt und kaufen ein.",
    "Il treno per Roma parte alle nove e arriva prima di sera.",
]


def test_every_exif_orientation_gives_the_displayed_page(read):
    upright = paragraph(LINES)
    paths = []
    for orientation in range(1, 9):
        stored = upright.copy()
        stored.getexif()[0x112] = {6: 8, 8: 6}.get(orientation, orientation)
        exif = Image.Exif()
        exif[0x112] = orientation
        paths.append(read.save(ImageOps.exif_transpose(stored), f"{orientation}.png", exif=exif))
    pages = read.many(paths)
    assert texts(pages[0]) == LINES
    assert all(page["lines"] == pages[0]["lines"] and page["angle"] == 0 for page in pages)
    with paths[5].open("rb") as file:
        assert read("-", stdin=file)["lines"] == pages[0]["lines"]


def test_text_on_transparency_is_read_whatever_its_colour(read):
    alpha = ImageOps.invert(paragraph(LINES))
    half_and_half = Image.new("L", alpha.size, 0)
    half_and_half.paste(255, (0, 0, alpha.width, 52))
    colours = [Image.new("L", alpha.size, 0), Image.new("L", alpha.size, 255), half_and_half]
    images = [Image.merge("LA", [colour, alpha]).convert("RGBA") for colour in colours]
    assert [texts(page) for page in read.many(images)] == [LINES] * 3


def test_every_mode_and_format_gives_the_same_text(read):
    page = paragraph(LINES)
    paths = [
        read.save(page.convert("P", palette=Image.Palette.ADAPTIVE, colors=8), "palette.png"),
        read.save(page.convert("1", dither=Image.Dither.NONE), "bits.tif", compression="group4"),
        read.save(page.convert("LA"), "alpha.png"),
        read.save(page.convert("I").point(lambda level: level * 257).convert("I;16"), "deep.png"),
        read.save(page.convert("CMYK"), "cmyk.jpg"),
        read.save(ImageOps.invert(page), "dark.webp"),
        read.save(page, "misnamed.jpg", format="BMP"),
    ]
    assert [texts(page) for page in read.many(paths)] == [LINES] * len(paths)


@pytest.mark.parametrize("count", [70, pytest.param(500, marks=pytest.mark.slow)])
def test_a_long_screenshot_has_each_line_once_and_in_order(read, count):
    lines = [f"Row {number + 100}" for number in range(count)]
    items = [(30, 8 + 40 * row, line) for row, line in enumerate(lines)]
    assert texts(read(place((800, 40 * count), items))) == lines


def test_lines_across_tile_seams_are_whole(read):
    lines = phrases(9, 6)
    assert texts(read(paragraph(lines), "--tile-size", 256)) == lines


def test_small_print_on_a_large_scan_is_found(read):
    lines = phrases(4, 3)
    scan = Image.new("L", (4000, 5000), 255)
    scan.paste(paragraph(["Notice"], font(150)), (300, 300))
    scan.paste(paragraph(lines, font(16)), (2500, 4000))
    assert texts(read(scan)) == ["Notice", *lines]


def test_strips_and_tight_crops_are_read(read_each):
    (long_line,) = phrases(1, 13)
    cases = [
        (long_line, place((1200, 32), [(4, 2, long_line)])),
        ("Exit", place((60, 20), [(12, 0, "Exit")], font(16))),
        ("Hello world", tight("Hello world")),
        ("42", tight("42")),
        ("Large", tight("Large", font(300))),
        ("Small print", tight("Small print", font(11))),
    ]
    pages = read_each.many([image for _, image in cases])
    for (text, image), page in zip(cases, pages, strict=True):
        assert texts(page) == [text]
        left, top, right, bottom = bounds(page["lines"][0]["box"])
        assert 0 <= left < right <= image.width and 0 <= top < bottom <= image.height


def test_images_without_text_give_empty_pages(read):
    noise = Image.frombytes("L", (200, 100), random.Random(0).randbytes(20_000))
    sizes = [(1, 1), (5000, 1), (1, 5000), (640, 480), (90, 30)]
    pages = read.many([noise, *(Image.new("L", size, 90) for size in sizes)])
    assert [page["lines"] for page in pages] == [[]] * 6


def test_latin_words_keep_their_spaces(read_each):
    # Ten-point text at 72, 96 and 150 dpi is 10, 13 and 21 pixels high.
    images = [paragraph(SENTENCES, font(size, "serif")) for size in (10, 13, 21)]
    for page in read_each.many(images):
        assert in_order(" ".join(SENTENCES).split(), words(page)) >= 0.94, texts(page)


def test_chinese_gains_no_spaces(read_each):
    lines = ["今天天气很好，我们去公园。", "一二三人口小川"]
    assert texts(read_each(paragraph(lines, font(26, "chinese")))) == lines


@pytest.mark.parametrize("count", [12, pytest.param(200, marks=pytest.mark.slow)])
def test_upright_lines_are_never_turned_over(read, count):
    lines = [phrases(1, 1 + row % 6 * 3, seed=row)[0] for row in range(count)]
    image = paragraph([*lines, "906 609", "SOS NOON"], font(16))
    page = read(image)
    assert page["lines"] == read(image, "--no-classify")["lines"]
    assert in_order(" ".join(lines).split(), words(page)) >= 0.97


def test_an_inverted_line_among_upright_ones_is_read(read_each):
    image = place((420, 190), [(20, 20 + 36 * row, line) for row, line in enumerate(LINES)])
    image.paste(tight("This side down").rotate(180), (20, 140))
    page = read_each(image)
    assert (page["angle"], texts(page)) == (0, [*LINES, "This side down"])


def test_a_turned_page_reads_the_same_and_reports_its_angle(read_each):
    upright = paragraph(LINES)
    angles = [0, 90, 180, 270]
    images = [upright.rotate(-angle, expand=True) for angle in angles]
    strip = place((1554, 250), [(40, 70, "Keep this strip upright")], font(90))
    *pages, strip_page = read_each.many([*images, strip])
    assert [(page["angle"], texts(page)) for page in pages] == [(angle, LINES) for angle in angles]
    assert (strip_page["angle"], texts(strip_page)) == (0, ["Keep this strip upright"])


def test_lone_characters_and_turned_labels_are_read(read_each):
    cells = ["1", "7", "A", "7", "1", "A"]
    items = [(110 + 110 * (at % 3), 80 + 70 * (at // 3), cell) for at, cell in enumerate(cells)]
    image = place((480, 260), [(100, 20, "Results of the survey"), *items], font(26))
    image.paste(tight("Height 2475").rotate(90, expand=True), (20, 70))
    image.paste(tight("Width 3142").rotate(-90, expand=True), (430, 70))
    page = read_each(image)
    assert page["angle"] == 0
    assert sorted(texts(page)) == sorted(
        ["Results of the survey", *cells, "Height 2475", "Width 3142"]
    )


@pytest.mark.parametrize("count", [2, 3])
def test_columns_are_read_one_after_the_other(read, count):
    title, *lines = phrases(1, 3 * count, seed=9) + phrases(4 * count, 3)
    items = [(20 + 240 * (at // 4), 70 + 26 * (at % 4), line) for at, line in enumerate(lines)]
    image = place((240 * count + 20, 190), [(60, 20, title), *items], font(16))
    assert texts(read(image)) == [title, *lines]
    assert texts(read(image, "--rows"))[1:3] == [lines[0], lines[4]]


@pytest.mark.parametrize(("degrees", "scale"), [(0, 1), (3, 1), (-8, 1), (-3, 3), (8, 3)])
def test_a_skewed_form_is_read_row_by_row(read, degrees, scale):
    rows = [(label, f"{12 + 7 * row}.50") for row, label in enumerate(phrases(5, 3))]
    items = [
        (x * scale, (20 + 28 * row) * scale, text)
        for row, cells in enumerate(rows)
        for x, text in zip((20, 480), cells, strict=True)
    ]
    form = place((560 * scale, 180 * scale), items, font(17 * scale))
    path = read.save(form.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255))
    assert read.run(path).stdout.splitlines() == ["\t".join(cells) for cells in rows]


@pytest.mark.parametrize(
    ("angle", "flags"), [(0, []), (90, ["--scale", 1.7]), (180, ["--max-side", 320])]
)
def test_each_word_box_covers_its_own_word(read, angle, flags):
    face = font(30, "chinese")
    text = "中文 mixed with 汉字 words"
    upright = place((460, 90), [(30, 25, text)], face)
    (line,) = read(upright.rotate(-angle, expand=True), *flags)["lines"]
    assert [word["text"] for word in line["words"]] == [
        "中",
        "文",
        "mixed",
        "with",
        "汉",
        "字",
        "words",
    ]
    for word in line["words"]:
        start = 30 + face.getlength(text[: text.index(word["text"])])
        corners = [
            {0: (x, y), 90: (y, 90 - x), 180: (460 - x, 90 - y)}[angle] for x, y in word["box"]
        ]
        left, top, right, bottom = bounds(corners)
        assert corners[0][0] < corners[1][0]
        assert left == pytest.approx(start, abs=6)
        assert right == pytest.approx(start + face.getlength(word["text"]), abs=6)
        assert top < 36 < 52 < bottom


def test_a_line_does_not_depend_on_neighbours_batch_or_threads(read):
    alone = [(20, 20, "Invoice 2041 paid")]
    crowded = [*alone, (20, 60, phrases(1, 12)[0]), (20, 100, "Invoice 2042 paid")]
    images = [place((1100, 150), items) for items in (alone, crowded)]
    pages = read.many(images, "--threads", 1)
    assert texts(pages[0])[0] == texts(pages[1])[0] == "Invoice 2041 paid"
    for flags in (["--threads", 8, "--batch-size", 6], ["--batch-size", 32]):
        assert read.many(images, *flags) == pages


def test_an_allow_list_replaces_look_alikes(read_each):
    image = paragraph(["4O7 2O15"])
    assert texts(read_each(image, "--allow", "0123456789")) == ["407 2015"]
    assert texts(read_each(paragraph(["R00M"]), "--allow", "MOR")) == ["ROOM"]
    assert texts(read_each(paragraph(["Total 42.50"]), "--allow", "0123456789.")) == ["42.50"]


def test_a_heading_stays_with_its_column(read):
    left, right = ([line.lower() for line in phrases(6, 3, seed)] for seed in (1, 2))
    columns = {20: ["Methods", *left], 260: ["Results", *right]}
    items = [
        (x, 20 + 24 * row + (36 if row else 0), line)
        for x, lines in columns.items()
        for row, line in enumerate(lines)
    ]
    assert texts(read(place((500, 240), items, font(16)))) == [*columns[20], *columns[260]]
