"""Text recognition with PaddleOCR's models."""

import functools
import operator
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _images, _options, _paths, _reader
from ._background import in_background
from ._errors import InvalidArgumentError, InvalidDataError
from ._info import Report
from ._run import Stop

__all__ = [
    "DEFAULT_MODELS",
    "Block",
    "Box",
    "DamagedError",
    "Line",
    "Options",
    "Page",
    "Reader",
    "TableCell",
    "Word",
    "model_names",
]

Box = tuple[tuple[float, float], ...]
"""The text's own top-left, top-right, bottom-right and bottom-left corners, as (x, y) pixels."""

DEFAULT_MODELS = "v6-small"


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    score: float
    box: Box


@dataclass(frozen=True, slots=True)
class Line:
    """A run of text without a wide gap. A row of a table is several lines."""

    text: str
    score: float
    box: Box
    words: list[Word]


@dataclass(frozen=True, slots=True)
class TableCell:
    """Rows and columns count from 0."""

    row: int
    column: int
    row_span: int
    column_span: int
    text: str
    box: Box


@dataclass(frozen=True, slots=True)
class Block:
    type: Literal["paragraph", "heading", "list_item", "table"]
    text: str
    """Its lines joined. A table has a row on each line, with a tab between the columns."""
    box: Box
    lines: list[int]
    """Indices into the page's lines."""
    level: int
    """From 1: a heading's rank, or a list item's depth."""
    marker: str
    """A list item's bullet or number."""
    cells: list[TableCell]
    """Those of a table's cells that have text, row by row."""


@dataclass(frozen=True)
class Page:
    width: int
    height: int
    angle: int
    """How far the text is turned clockwise in the image: 0, 90, 180 or 270."""
    lines: list[Line]
    """In reading order."""
    text: str
    """One row of the page on each line, with a tab between the cells of a row."""
    damage: str = ""
    """Why text may be missing or wrong. A page of which nothing is left has no size."""
    blocks: Sequence[Block] = ()
    """The same text as headings, paragraphs, list items and tables, in reading order."""
    markdown: str = ""
    vertical: bool = False
    """Chinese or Japanese in columns that run downwards."""
    origin: Literal["ocr", "pdf", "mixed"] = "ocr"
    """Whether the text was read from the pixels, is a PDF's own, or is some of each."""

    # Pickled as a list of the fields, so that one with fewer takes the defaults for the rest.
    def __getstate__(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]

    def __setstate__(self, values: list[Any]) -> None:
        vars(self).update(zip((field.name for field in fields(self)), values, strict=False))


class DamagedError(InvalidDataError):
    """Part of a file is lost or corrupt."""

    pages: list[Page]
    """What could be read of each damaged page."""


class Options(_options.PlacementOptions, total=False):
    """The fields with the same names in `mortar::ocr::ReaderOptions` and `mortar::ImageOptions`."""

    detect: bool
    classify: bool
    recognise: bool
    columns: bool
    pixel_threshold: float
    box_threshold: float
    unclip_ratio: float
    scale: float
    max_side: int
    min_score: float
    space_threshold: float
    batch_size: int
    max_pixels: int
    pdf_dpi: int


def model_names() -> list[str]:
    """The sets of models that a Reader can download."""
    return _reader.model_names()


class Reader:
    """Reads text from images. Any number of threads may use one at once.

    `models` is one of `model_names()`, downloaded unless it is cached, or a folder. An image is a
    path, an open binary file, a file's bytes, a PIL image, or a uint8 array in RGB order (BGR with
    `bgr=True`).
    """

    def __init__(self, models: _paths.StrPath = DEFAULT_MODELS, **options: Unpack[Options]) -> None:
        self._recipe = _recipe(models, options)
        self._loaded: _reader.Pipeline | None = None
        self._pipeline()

    def __getstate__(self) -> "_Recipe":
        return self._recipe

    def __setstate__(self, recipe: "_Recipe") -> None:
        # A worker that fails while it unpickles loses its task, so the models load at first use.
        self._recipe = recipe
        self._loaded = None

    @property
    def reports(self) -> dict[str, Report]:
        """Where each stage's model runs."""
        return self._pipeline().reports()

    def read(
        self,
        image: _images.Image,
        *,
        bgr: bool = False,
        allowed_characters: str = "",
        timeout: float | None = None,
        stop: Stop | None = None,
    ) -> Page:
        """A file with several pages is an error, so that none is lost unnoticed.

        `timeout` is in seconds. It counts the decoding of a file, but cannot interrupt that.
        """
        if timeout is not None and not timeout >= 0:
            raise InvalidArgumentError(f"the timeout is {timeout}; expected 0 or more seconds")
        deadline = None if timeout is None else time.monotonic() + timeout
        decode = self._decode_one(image, bgr)
        read = functools.partial(self._read_pixels, decode, allowed_characters, deadline, stop)
        (page,) = _read_each([0], read)
        return page

    async def read_async(
        self,
        image: _images.Image,
        *,
        bgr: bool = False,
        allowed_characters: str = "",
        timeout: float | None = None,
    ) -> Page:
        """`read` on a thread of the event loop's executor. Cancelling the task stops it."""
        return await in_background(
            lambda stop: self.read(
                image, bgr=bgr, allowed_characters=allowed_characters, timeout=timeout, stop=stop
            )
        )

    def read_pages(
        self,
        document: _images.Image,
        *,
        pages: Iterable[int] | None = None,
        bgr: bool = False,
        allowed_characters: str = "",
        pdf_text: bool = False,
        password: str = "",
    ) -> Iterator[Page]:
        """Reads a PDF or TIFF file, or any other image, one page at a time.

        `pages` are the numbers of those to read, counting from 1, in the order wanted. `pdf_text`
        takes the text that a PDF holds itself, and reads only the rest. If any page is damaged, it
        raises DamagedError after it has given them all.
        """
        if _images.is_decoded(document):
            _, decode = self._decode(document, bgr)
            read = functools.partial(self._read_pixels, decode, allowed_characters, None, None)
            return _read_each(_indices_of(pages, 1), read)
        file = _images.open_file(document, self._recipe.options, password)
        return _read_each(
            _indices_of(pages, len(file)),
            lambda at: self._pipeline().read_page(file, at, allowed_characters, pdf_text, None),
        )

    def make_searchable(
        self,
        document: _paths.StrPath | bytes | _images.BinaryFile,
        output: _paths.StrPath,
        *,
        pages: Iterable[int] | None = None,
        password: str = "",
    ) -> None:
        """Saves a PDF or an image file as a PDF with its words lying invisibly on their ink.

        Every page stays, and only `pages` are read. The output may be the PDF itself. If any page
        is damaged, it raises DamagedError after it has saved the file.
        """
        if _images.is_decoded(document):
            raise TypeError("a searchable PDF is made of a file; save the image first")
        file = _images.open_file(document, self._recipe.options, password)
        indices = sorted(set(_indices_of(pages, len(file))))
        pdf = _reader.Pdf(file)
        try:
            for _ in _read_each(
                indices, lambda at: self._pipeline().read_page(file, at, "", True, pdf)
            ):
                pass
        except DamagedError:
            pdf.save(_paths.absolute(output))
            raise
        pdf.save(_paths.absolute(output))

    def detect(self, image: _images.Image, *, bgr: bool = False) -> list[Line]:
        """The detector alone: lines with a box and a score, in reading order."""
        return _to_lines(self._pipeline().detect(*self._only_page(image, bgr)))

    def recognise(
        self,
        image: _images.Image,
        boxes: ArrayLike,
        *,
        bgr: bool = False,
        allowed_characters: str = "",
    ) -> list[Line]:
        """The recogniser alone: one line for each box, in the same order, whatever its score."""
        corners = np.asarray(boxes, dtype=np.float32)
        if corners.size and corners.shape[1:] != (4, 2):
            raise InvalidArgumentError(f"the boxes' shape is [count,4,2], got {[*corners.shape]}")
        pixels = self._only_page(image, bgr)
        return _to_lines(self._pipeline().recognise(*pixels, corners.tolist(), allowed_characters))

    def _pipeline(self) -> _reader.Pipeline:
        if self._loaded is None or self._loaded.inherited:
            recipe = self._recipe
            self._loaded = _reader.Pipeline(recipe.models, recipe.session, recipe.options)
        return self._loaded

    def _decode(self, image: _images.Image, bgr: bool) -> tuple[int, _images.Decoder]:
        return _images.decode(image, bgr, self._recipe.options)

    def _decode_one(self, image: _images.Image, bgr: bool) -> _images.Decoder:
        count, decode = self._decode(image, bgr)
        if count > 1:
            raise InvalidArgumentError(f"the file has {count} pages; use read_pages")
        return decode

    def _only_page(self, image: _images.Image, bgr: bool) -> _images.Pixels:
        pixels, damage = self._decode_one(image, bgr)(0)
        if damage:
            raise InvalidDataError(damage)
        return pixels

    def _read_pixels(
        self,
        decode: _images.Decoder,
        allowed: str,
        deadline: float | None,
        stop: Stop | None,
        index: int,
    ) -> dict[str, Any]:
        pixels, damage = decode(index)
        pipeline = self._pipeline()
        left = None if deadline is None else deadline - time.monotonic()
        return pipeline.read(*pixels, allowed, left, stop) | {"damage": damage}


def _indices_of(pages: Iterable[int] | None, count: int) -> Sequence[int]:
    return range(count) if pages is None else [_index_of(page, count) for page in pages]


def _index_of(page: int, count: int) -> int:
    if not 1 <= operator.index(page) <= count:
        raise InvalidArgumentError(f"there is no page {page}; the file has pages 1 to {count}")
    return page - 1


def _read_each(indices: Iterable[int], read: Callable[[int], dict[str, Any]]) -> Iterator[Page]:
    damaged = []
    for index in indices:
        try:
            page = _to_page(read(index))
        except InvalidDataError as lost:
            if lost.code != InvalidDataError.code:
                raise
            page = Page(0, 0, 0, [], "", str(lost))
        if page.damage:
            damaged.append(page)
        yield page
    if damaged:
        others = f" (and {len(damaged) - 1} more of its pages)" if damaged[1:] else ""
        error = DamagedError(damaged[0].damage + others)
        error.pages = damaged
        raise error


@dataclass(frozen=True)
class _Recipe:
    models: str
    """The name of a set, or an absolute path."""
    session: _options.Settings
    options: dict[str, Any]


def _recipe(models: _paths.StrPath, options: Mapping[str, Any]) -> _Recipe:
    _options.refuse_unknown(options, Options.__annotations__)
    is_name = isinstance(models, str) and (
        models in model_names() or not (os.sep in models or os.path.isdir(models))
    )
    # `threads` is the reader's: it runs tiles and lines side by side, each run on one thread.
    placement = _options.PlacementOptions.__annotations__.keys() - {"threads"}
    return _Recipe(
        models=str(models) if is_name else _paths.absolute(models),
        session=_options.resolve({name: options[name] for name in placement & options.keys()}),
        options={name: value for name, value in options.items() if name not in placement},
    )


def _to_page(values: dict[str, Any]) -> Page:
    blocks = [
        Block(kind, text, box, lines, level, marker, [TableCell(*cell) for cell in cells])
        for (kind, text, box, lines, level, marker), cells in values["blocks"]
    ]
    values.update(lines=_to_lines(values["lines"]), blocks=blocks)
    return Page(**values)


def _to_lines(lines: Sequence[Any]) -> list[Line]:
    return [
        Line(text, score, box, [Word(*word) for word in words])
        for (text, score, box), words in lines
    ]
