"""Tables, posters and codes: nothing is lost, doubled, split or invented."""

import pytest
from PIL import ImageDraw
from text_images import Reader, bounds, place, texts, words

from bench.ocr_kinds.samples import make


@pytest.fixture
def read(mortar, assets, tmp_path):
    """Reads with the default models."""
    return Reader(mortar, assets / "ocr-v6", tmp_path)


@pytest.fixture
def read_v4(mortar, assets, tmp_path):
    return Reader(mortar, assets / "ocr-v4", tmp_path)


def assert_read_exactly(read, kind, seeds):
    samples = [make(kind, seed) for seed in seeds]
    pages = read.many([sample.image for sample in samples])
    assert [words(page) for page in pages] == [" ".join(sample.rows).split() for sample in samples]


# Each seed gives an image that goes wrong without the step that its test names.
def test_lone_digits_are_read_with_the_padding_that_the_model_knows(read):
    assert_read_exactly(read, "tables", [12, 19, 20, 54])


def test_a_lone_digit_is_not_turned_on_its_side(read_v4):
    assert_read_exactly(read_v4, "tables", [0, 63])


def test_columns_of_digits_do_not_turn_the_page(read_v4):
    assert read_v4(make("tables", 1000).image)["angle"] == 0


def test_a_headline_across_tiles_comes_once(read):
    assert_read_exactly(read, "posters", [100, 124, 1026])


def test_codes_gain_no_spaces(read):
    assert_read_exactly(read, "codes", [16, 45, 47])


def test_letter_spaced_words_stay_whole(read):
    assert_read_exactly(read, "spaced", [24, 30, 35, 54, 78])


def ledger(*amounts):
    items = [(30, 20 + 44 * row, "Refund") for row in range(len(amounts))]
    items += [(260, 20 + 44 * row, amount) for row, amount in enumerate(amounts)]
    return place((480, 30 + 44 * len(amounts)), items)


def test_a_minus_that_stands_apart_joins_its_number(read_each):
    image = ledger("-    12.50", "45.10", "-   $7.25")
    for page in read_each.many([image, image.rotate(90, expand=True)]):
        assert texts(page)[1::2] == ["- 12.50", "45.10", "- $7.25"]
    line = read_each(image)["lines"][1]
    assert [word["text"] for word in line["words"]] == ["-", "12.50"]
    assert bounds(line["box"])[0] == pytest.approx(260, abs=4)


def test_a_minus_alone_in_a_box_is_no_other_character(read):
    assert_read_exactly(read, "amounts", [20, 46])


def test_a_dash_is_kept_far_from_its_number_and_as_a_cell(read):
    image = ledger("-             12.50", "-", "45.10")
    assert read.run(read.save(image)).stdout == "Refund\t-\t12.50\nRefund\t-\nRefund\t45.10\n"


def test_a_minus_obeys_the_allow_list(read):
    image = ledger("-    12.50", "45.10")
    assert texts(read(image, "--allow", "0123456789.-")) == ["- 12.50", "45.10"]
    assert texts(read(image, "--allow", "0123456789.")) == ["12.50", "45.10"]


def test_rules_leaders_and_specks_are_no_minus_or_digit(read):
    amounts = ["12.50", "45.10", "7.25", "3.00", "8.40"]
    image = ledger(*amounts)
    draw = ImageDraw.Draw(image)
    draw.line((120, 34, 245, 34), 0, 2)
    for left in range(120, 245, 14):
        draw.line((left, 78, left + 7, 78), 0, 2)
    draw.ellipse((236, 120, 239, 123), 0)
    draw.line((235, 166, 243, 166), 215, 2)
    draw.line((245, 190, 245, 232), 0, 2)
    assert [word for word in words(read(image)) if word not in ("Refund", "•")] == amounts


def test_a_digit_that_was_dropped_is_found_again_in_its_row(read_v4):
    assert_read_exactly(read_v4, "tables", [74])
