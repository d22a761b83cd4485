"""An OCR engine for OCRmyPDF 17: `ocrmypdf --plugin mortar.ocrmypdf scan.pdf out.pdf`."""

import argparse
import functools
import math
import statistics
import threading
from collections.abc import Set
from pathlib import Path
from typing import Any

import ocrmypdf
from ocrmypdf.builtin_plugins import tesseract_ocr
from ocrmypdf.exceptions import BadArgsError
from ocrmypdf.models.ocr_element import Baseline, BoundingBox, OcrClass, OcrElement
from ocrmypdf.pluginspec import OcrEngine, OrientationConfidence

from . import __version__, ocr
from ._errors import Error

# The sets of models for Tesseract's language codes. Each also reads English.
_LANGUAGES = {
    ocr.DEFAULT_MODELS: "afr cat ces chi_sim chi_sim_vert chi_tra chi_tra_vert cym dan deu est eus "
    "fin fra gle glg hrv hun ind isl ita jpn jpn_vert lat lav lit mlt msa nld nor pol por ron slk "
    "slv spa sqi swa swe tgl tur",
    "v5-arabic": "ara fas urd",
    "v5-devanagari": "hin mar nep san",
    "v5-eslav": "bel rus ukr",
    "v5-korean": "kor",
    "v5-thai": "tha",
}
_loading = threading.Lock()


def _models_for(options: Any) -> str:
    if chosen := getattr(options, "mortar_models", None):
        return str(chosen)
    wanted = set(options.languages) - {"eng"}
    for name, codes in _LANGUAGES.items():
        if wanted <= set(codes.split()):
            return name
    raise BadArgsError(
        f"none of Mortar's sets of models reads {'+'.join(sorted(wanted))}; "
        "choose one with --mortar-models"
    )


@functools.cache
def _load(models: str, threads: int) -> ocr.Reader:
    return ocr.Reader(models, threads=threads)


def _reader(options: Any) -> ocr.Reader:
    """OCRmyPDF's threads share one reader and its workers; each of its processes has its own."""
    with _loading:
        return _load(_models_for(options), (options.jobs or 0) if options.use_threads else 1)


def _bounds(box: ocr.Box) -> BoundingBox:
    xs, ys = zip(*box, strict=True)
    return BoundingBox(min(xs), min(ys), max(xs), max(ys))


def _angle(line: ocr.Line) -> float:
    """Clockwise, in degrees."""
    (left, top), (right, other_top) = line.box[:2]
    return math.degrees(math.atan2(other_top - top, right - left))


def _skew(line: ocr.Line) -> float:
    return math.remainder(_angle(line), 90)


def _element(line: ocr.Line) -> OcrElement:
    words = [
        OcrElement(OcrClass.WORD, _bounds(word.box), text=word.text, confidence=word.score)
        for word in line.words
    ]
    bounds = _bounds(line.box)
    element = OcrElement(OcrClass.LINE, bounds, children=words)
    if turn := round(_angle(line) / 90) % 4:
        element.textangle = 360 - 90 * turn
    else:
        # A box has a margin, so the baseline lies a quarter of the way up its left side.
        top, bottom = line.box[0][1], line.box[3][1]
        start = bottom - (bottom - top) / 4
        element.baseline = Baseline(math.tan(math.radians(_skew(line))), start - bounds.bottom)
    if len(words) > 1 and not turn and line.words[0].box[0][0] > line.words[-1].box[0][0]:
        element.direction = "rtl"
    return element


class _Engine(OcrEngine):
    @staticmethod
    def version() -> str:
        return __version__

    @staticmethod
    def creator_tag(options: Any) -> str:
        return f"Mortar {__version__}"

    def __str__(self) -> str:
        return f"Mortar {__version__}"

    @staticmethod
    def languages(options: Any) -> Set[str]:
        _models_for(options)
        return {"eng", *options.languages}

    @staticmethod
    def get_orientation(input_file: Path, options: Any) -> OrientationConfidence:
        page = _reader(options).read(input_file)
        # OCRmyPDF turns a page from a confidence of 14, which is then a few words.
        sure = sum(len(line.text) * line.score for line in page.lines)
        return OrientationConfidence(page.angle, min(sure, 100))

    @staticmethod
    def get_deskew(input_file: Path, options: Any) -> float:
        lines = _reader(options).detect(input_file)
        lines.sort(key=lambda line: -math.dist(*line.box[:2]))
        return statistics.median(map(_skew, lines[:15])) if lines else 0

    @staticmethod
    def supports_generate_ocr() -> bool:
        return True

    @staticmethod
    def generate_ocr(
        input_file: Path, options: Any, page_number: int = 0
    ) -> tuple[OcrElement, str]:
        page = _reader(options).read(input_file)
        paragraphs = [
            OcrElement(
                OcrClass.PARAGRAPH,
                _bounds(block.box),
                children=[_element(page.lines[index]) for index in block.lines],
            )
            for block in page.blocks
        ]
        whole = BoundingBox(0, 0, page.width, page.height)
        tree = OcrElement(OcrClass.PAGE, whole, children=paragraphs, page_number=page_number)
        return tree, page.text

    @staticmethod
    def generate_hocr(input_file: Path, output_hocr: Path, output_text: Path, options: Any) -> None:
        raise BadArgsError("Mortar's plug-in writes no hOCR; `mortar ocr --format hocr` does")

    @staticmethod
    def generate_pdf(input_file: Path, output_pdf: Path, output_text: Path, options: Any) -> None:
        raise BadArgsError("Mortar's plug-in needs OCRmyPDF's own renderer")


class _TesseractOptions:
    """OCRmyPDF reads these whatever the engine, but the rest of their plug-in needs Tesseract."""

    register_options = staticmethod(tesseract_ocr.register_options)
    add_options = staticmethod(tesseract_ocr.add_options)


@ocrmypdf.hookimpl
def initialize(plugin_manager: Any) -> None:
    if plugin_manager.is_registered(tesseract_ocr):
        plugin_manager.unregister(tesseract_ocr)
        plugin_manager.register(_TesseractOptions())


@ocrmypdf.hookimpl
def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument_group("Mortar").add_argument(
        "--mortar-models",
        metavar="NAME_OR_FOLDER",
        help="the OCR models; by default, the set that reads --language",
    )


@ocrmypdf.hookimpl
def check_options(options: Any) -> None:
    if options.ocr_engine == "none":
        return
    if options.ocr_engine != "auto" or options.pdf_renderer == "sandwich":
        raise BadArgsError("that engine or renderer is Tesseract's; leave out Mortar's plug-in")
    try:
        _reader(options)
    except Error as error:
        raise BadArgsError(str(error)) from error


@ocrmypdf.hookimpl
def get_ocr_engine(options: Any) -> OcrEngine | None:
    return None if options is not None and options.ocr_engine == "none" else _Engine()
