"""Headings, paragraphs, lists and tables."""

import pikepdf
import pytest
from markdown_it import MarkdownIt
from PIL import Image, ImageDraw
from text_images import font, place, texts

PRICES = [
    ["Item", "Count", "Price"],
    ["Rye bread", "12", "4.20"],
    ["Apple tart", "", "13.10"],
    ["Black coffee", "140", "2.25"],
]
FORM = [
    ["Full title of the applicant", "Mary Ann Smith"],
    ["Place of birth", "Newcastle upon Tyne in England"],
    ["Reason for the present visit", "Meeting with a supplier"],
    ["Length of stay", "Three or four weeks"],
]


def cells_of(page):
    (table,) = (block for block in page["blocks"] if block["type"] == "table")
    return {(cell["row"], cell["column"]): cell["text"] for cell in table["cells"]}


def draw_table(rows, edges, rules):
    items = [
        (edge + 12, 28 + 36 * row, text)
        for row, cells in enumerate(rows)
        for edge, text in zip(edges, cells, strict=False)
    ]
    bottom = 20 + 36 * len(rows)
    image = place((edges[-1] + 20, bottom + 20), items, font(18))
    for y in range(20, bottom + 1, 36) if "-" in rules else ():
        ImageDraw.Draw(image).line([edges[0], y, edges[-1], y], 0)
    for x in edges if "|" in rules else ():
        ImageDraw.Draw(image).line([x, 20, x, bottom], 0)
    return image


@pytest.mark.parametrize(("rules", "degrees"), [("-|", 0), ("-|", 92), ("-", -3), ("", 0)])
def test_cells_land_in_their_rows_and_columns(read, rules, degrees):
    tables = [(PRICES, [20, 190, 300, 400]), (FORM, [20, 320, 650])]
    images = [
        draw_table(rows, edges, rules).rotate(
            degrees, Image.Resampling.BICUBIC, True, fillcolor=255
        )
        for rows, edges in tables
    ]
    for (rows, _), page in zip(tables, read.many(images), strict=True):
        expected = {
            (row, column): text
            for row, cells in enumerate(rows)
            for column, text in enumerate(cells)
            if text
        }
        assert cells_of(page) == expected
        assert texts(page) == list(expected.values())


@pytest.fixture
def typeset(tmp_path):
    """A PDF with each (x, y, size, text) as real text, and with a size below 0 in bold."""

    def make(items, drawing=b""):
        pdf = pikepdf.new()
        page = pdf.add_blank_page(page_size=(400, 400))
        for name, face in {"/R": "/Helvetica", "/B": "/Helvetica-Bold"}.items():
            entries = {"/Subtype": "/Type1", "/BaseFont": face, "/Encoding": "/WinAnsiEncoding"}
            entry = pikepdf.Dictionary({key: pikepdf.Name(value) for key, value in entries.items()})
            page.add_resource(entry, pikepdf.Name.Font, pikepdf.Name(name))
        for x, y, size, text in items:
            shown = text.encode("cp1252").hex()
            face = "B" if size < 0 else "R"
            drawing += f" BT/{face} {abs(size)} Tf {x} {400 - y} Td<{shown}>Tj ET".encode()
        page.Contents = pdf.make_stream(drawing)
        pdf.save(tmp_path / "page.pdf")
        return tmp_path / "page.pdf"

    return make


def test_markdown_has_headings_paragraphs_lists_and_tables(read, typeset):
    path = typeset(
        [
            (20, 30, -20, "Annual report"),
            (20, 55, 10, "The bakery opened a second shop in spring, and its custom-"),
            (20, 67, 10, "ers came from all over the town to try the new rye bread"),
            (20, 79, 10, "and the tarts."),
            (32, 91, 10, "Sales rose."),
            (20, 115, -10, "Plans"),
            (20, 133, 10, "1."),
            (35, 133, 10, "Buy an oven that is large enough for both of the shops"),
            (35, 145, 10, "before the winter"),
            (35, 157, 10, "•"),
            (45, 157, 10, "Ask for offers"),
            (20, 169, 10, "2."),
            (35, 169, 10, "Hire a baker"),
            *((x, 195, -10, text) for x, text in [(20, "Item"), (90, "Note"), (230, "Price")]),
            *(
                (x, 213, 10, text)
                for x, text in [(20, "Bread"), (90, "Baked twice on"), (230, "4")]
            ),
            (90, 225, 10, "every weekday"),
            *((x, 243, 10, text) for x, text in [(20, "Tart"), (90, "Apple | pear"), (230, "3")]),
        ]
    )
    assert read.run(path, "--pdf-text", "--format", "markdown").stdout == (
        "# Annual report\n\n"
        "The bakery opened a second shop in spring, and its customers came from all over the town "
        "to try the new rye bread and the tarts.\n\nSales rose.\n\n### Plans\n\n"
        "1. Buy an oven that is large enough for both of the shops before the winter\n"
        "   - Ask for offers\n2. Hire a baker\n\n"
        "| Item | Note | Price |\n| --- | --- | --- |\n"
        "| Bread | Baked twice on every weekday | 4 |\n| Tart | Apple \\| pear | 3 |\n"
    )


def test_a_cell_may_span_columns(read, typeset):
    rules = b"20 310 200 60 re 20 330 200 20 re 120 310 m 120 350 l S"
    cells = [(95, 44, "Both shops"), (25, 64, "North"), (125, 64, "South"), (125, 84, "12")]
    page = read(typeset([(x, y, 10, text) for x, y, text in cells], rules), "--pdf-text")
    assert cells_of(page) == {(0, 0): "Both shops", (1, 0): "North", (1, 1): "South", (2, 1): "12"}
    assert [cell["column_span"] for cell in page["blocks"][0]["cells"]] == [2, 1, 1, 1]


def test_a_grid_close_around_its_cells_is_found(read):
    rows = [
        ["Option", "Type", "Default"],
        ["timeout", "string", "forever"],
        ["retries", "count", "twelve"],
    ]
    edges = [20, 134, 230, 342]
    items = [
        (edge + 9, 19 + 31 * row, text)
        for row, cells in enumerate(rows)
        for edge, text in zip(edges, cells, strict=False)
    ]
    image = place(
        (600, 135), [*items, *((352, 19 + 31 * row, "Note") for row in range(3))], font(26)
    )
    for y in range(20, 114, 31):
        ImageDraw.Draw(image).line([20, y, 580, y], 0, 2)
    for x in [*edges, 580]:
        ImageDraw.Draw(image).line([x, 20, x, 113], 0, 2)
    cells = cells_of(read(image))
    assert [[cells.get((row, column)) for column in range(3)] for row in range(3)] == rows


def test_tables_without_rules_stay_apart_under_their_headings(read, typeset):
    wide = [["Day", "Early", "Late", "Night"], *([day, "Ann", "Bob", "Cy"] for day in "MTW")]
    narrow = [["Term", "Meaning"], ["Early", "From six until two"], ["Late", "From two until ten"]]
    tables = [(wide, [20, 70, 130, 190]), (narrow, [20, 95]), (narrow, [20, 95])]
    items, y = [], 0
    for rows, edges in tables:
        items.append((20, y := y + 24, -10, "Shifts"))
        for cells in rows:
            y += 18
            items += [(x, y, 10, text) for x, text in zip(edges, cells, strict=True)]
    blocks = read(typeset(items), "--pdf-text")["blocks"]
    assert [block["text"] for block in blocks] == [
        text for rows, _ in tables for text in ("Shifts", "\n".join(map("\t".join, rows)))
    ]


def test_justified_prose_with_wide_spaces_is_no_table(read, typeset):
    # The last word of each line ends where the first line does.
    first = "Each copy of the program comes with a"
    loose = [
        [(20, "written"), (96, "offer"), (162, "covering")],
        [(20, "complete"), (92, "source"), (159, "materials")],
        [(20, "whenever"), (97, "anyone"), (163, "requests")],
    ]
    items = [(x, 42 + 12 * row, 10, text) for row, line in enumerate(loose) for x, text in line]
    page = read(typeset([(22, 30, 10, first), *items, (20, 78, 10, "them.")]), "--pdf-text")
    assert [block["text"] for block in page["blocks"]] == [
        " ".join([first, *(text for _, _, _, text in items), "them."])
    ]


def test_lines_are_parted_at_a_narrow_gutter(read, typeset):
    """A PDF that sets each row in one go joins them, as a detector does."""
    left = [f"the left column goes on with line {row}" for row in range(8)]
    right = [f"and then the right one has line {row}" for row in range(8)]
    items = [
        (x, 30 + 12 * row, 10, column[row])
        for row in range(8)
        for x, column in [(20, left), (180, right)]
    ]
    assert texts(read(typeset(items), "--pdf-text")) == left + right


def test_marks_that_mean_something_are_kept(read, typeset):
    lines = [[(20, 0, 10, "- 12.50")], [(20, 0, 10, "* Without tax")]]
    lines += [[(20, 0, 10, "About 10"), (60, -4, 7, "3"), (67, 0, 10, "cases")]]
    path = typeset(
        [(x, 30 + 40 * row + y, *rest) for row, line in enumerate(lines) for x, y, *rest in line]
    )
    assert read.run(path, "--pdf-text", "--format", "markdown").stdout == (
        "\\- 12.50\n\n- \\* Without tax\n\nAbout 10³ cases\n"
    )


def test_a_hyphen_stays_where_the_page_shows_that_it_belongs(read, typeset):
    lines = [
        "A low-cost oven that can bake rye is a low-",
        "cost way to have more of the old home-",
    ]
    lines += ["made bread made at home for our custom-", "ers."]
    path = typeset([(20, 30 + 12 * row, 10, text) for row, text in enumerate(lines)])
    assert read(path, "--pdf-text")["blocks"][0]["text"] == (
        "A low-cost oven that can bake rye is a low-cost way to have more of the old home-made "
        "bread made at home for our customers."
    )


def test_words_before_leading_dots_keep_their_spaces(read, typeset):
    words = [(20, 30, 10, "Rye"), (41, 30, 10, "bread")]
    page = read(typeset(words + [(x, 30, 10, ".") for x in range(72, 300, 8)]), "--pdf-text")
    assert texts(page)[0].startswith("Rye bread .")


def test_text_stays_text_in_markdown(read, typeset):
    lines = ["# not *bold* or _this_ `code`", "<script>a</script> &amp; [x](y) ![z]", "---"]
    lines += ["2024. A year", "> ~~gone~~ a_b \\ C# $1 $2", "+ 1 | 2", "==="]
    path = typeset([(20, 30 + 40 * row, 10, text) for row, text in enumerate(lines)])
    markdown = read.run(path, "--pdf-text", "--format", "markdown").stdout
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    assert {token.type for token in tokens} == {"paragraph_open", "inline", "paragraph_close"}
    parts = [token.children for token in tokens if token.type == "inline"]
    assert [(part.type, part.content) for (part,) in parts] == [("text", line) for line in lines]


def test_vertical_writing_is_upright_and_runs_from_right_to_left(read_each):
    columns = ["今天天气很好我们去公园", "春天来了花都开得很美丽", "孩子们在草地上放风筝玩"]
    face = font(32, "chinese")
    items = [
        (130 - 52 * column, 20 + 33 * row, character)
        for column, text in enumerate(columns)
        for row, character in enumerate(text)
    ]
    level = place((400, 190), [(20, 20 + 52 * row, text) for row, text in enumerate(columns)], face)
    pages = read_each.many([place((190, 410), items, face), level.rotate(-90, expand=True), level])
    found = [(page["angle"], page["vertical"]) for page in pages]
    assert found == [(0, True), (90, False), (0, False)]
    assert [line[:2] for line in texts(pages[0])] == [text[:2] for text in columns]
