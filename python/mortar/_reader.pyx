"""The image and OCR libraries. They give plain tuples, to which Python code gives a shape."""

cimport cython
from cython.operator cimport dereference
from libc.stdint cimport int64_t, uint8_t
from libcpp cimport bool
from libcpp.memory cimport unique_ptr
from libcpp.optional cimport optional
from libcpp.string cimport string
from libcpp.vector cimport vector

from ._cpp cimport AnyTensor, Report, SessionOptions, encode, fork_count, raised, stop_token, to_str
from ._run cimport Stop
from ._settings cimport describe_report, fill_options
from ._values cimport Tensor, to_array

import os

cdef extern from "ocr.hpp" namespace "mortar":
    enum class PixelFormat:
        pass

    cppclass ImageView:
        const uint8_t* data
        int width, height
        PixelFormat format

    cppclass ImageOptions:
        int64_t max_pixels
        int pdf_dpi

    cppclass Document:
        int page_count()

cdef extern from "preprocess.hpp" namespace "mortar":
    enum class Fit:
        pass

    enum class Filter:
        pass

    cppclass ImageSize:
        int width, height

    cppclass Triple "std::array<float, 3>":
        float& operator[](size_t)

    cppclass PreprocessOptions:
        ImageSize size, resize_to
        Fit fit
        Filter filter
        int max_side
        bool round_crop_down, channels_last
        uint8_t padding
        PixelFormat channels
        float scale
        Triple mean, deviation

    cppclass Preprocessed:
        AnyTensor tensor
        float scale_x, scale_y, left, top

    PreprocessOptions for_imagenet "mortar::PreprocessOptions::imagenet" ()
    PreprocessOptions from_config "mortar::PreprocessOptions::from_config" (string) except +raised
    Preprocessed preprocess "mortar::python::preprocess_unlocked" (
        ImageView, const PreprocessOptions&
    ) except +raised

cdef extern from "ocr.hpp" namespace "mortar::ocr":
    cppclass Point:
        float x, y

    cppclass Box:
        Point& operator[](size_t)

    cppclass Word:
        string text
        float score
        Box box

    cppclass Line(Word):
        vector[Word] words

    cppclass TableCell:
        int row, column, row_span, column_span
        string text
        Box box

    cppclass Block:
        int type, level
        string text, marker
        Box box
        vector[int] lines
        vector[TableCell] cells

    cppclass SearchablePdf:
        pass

    cppclass Page:
        int width, height, angle
        vector[Line] lines
        vector[Block] blocks
        string damage
        bool vertical
        int origin
        string text() except +raised
        string markdown() except +raised

    cppclass Stages:
        bool detect, classify, recognise

    cppclass DetectorOptions:
        optional[float] pixel_threshold, box_threshold, unclip_ratio
        float scale
        int max_side

    cppclass RecogniserOptions:
        float min_score, space_threshold
        int batch_size

    cppclass ReaderOptions:
        Stages stages
        SessionOptions session
        DetectorOptions detector
        RecogniserOptions recogniser
        int threads
        bool columns

    cppclass ReadOptions:
        string allowed_characters
        stop_token stop
        bool pdf_text

    cppclass StageReport:
        int stage
        Report report

    cppclass Reader:
        vector[StageReport] reports() except +raised

    vector[string] known_models "mortar::ocr::Models::names" () except +raised

cdef extern from "ocr.hpp" namespace "mortar::python":
    void find_models(ReaderOptions&, string) except +raised
    void fetch_models(ReaderOptions&, string) except +raised
    unique_ptr[Reader] open_reader(ReaderOptions&) except +raised
    unique_ptr[Document] open_document(string, const ImageOptions&, string) except +raised
    unique_ptr[Document] decode_document(object, const ImageOptions&, string) except +raised
    AnyTensor decode_page(const Document&, int, string&) except +raised
    Page read(const Reader&, ImageView, ReadOptions&) except +raised
    Page read_within(const Reader&, ImageView, ReadOptions&, double) except +raised
    Page read_page(const Reader&, const Document&, int, ReadOptions&) except +raised
    unique_ptr[SearchablePdf] start_pdf(const Document&) except +raised
    void add_text(SearchablePdf&, int, const Page&) except +raised
    void save_pdf(SearchablePdf&, string) except +raised
    vector[Line] detect(const Reader&, ImageView) except +raised
    vector[Line] recognise(const Reader&, ImageView, vector[Box]&, ReadOptions&) except +raised

# In the order of the C++ enumerations.
cdef tuple FORMATS = ("grey", "rgb", "bgr", "rgba", "bgra")
cdef tuple STAGES = ("detect", "classify", "recognise")
cdef tuple BLOCK_TYPES = ("paragraph", "heading", "list_item", "table")
cdef tuple ORIGINS = ("ocr", "pdf", "mixed")


def model_names():
    return [to_str(name) for name in known_models()]


@cython.final
cdef class Pages:
    """A file's pages, each decoded into an array when it is asked for."""

    cdef unique_ptr[Document] native

    def __cinit__(self, source, limits, password):
        cdef ImageOptions options
        options.max_pixels = limits.get("max_pixels", options.max_pixels)
        options.pdf_dpi = limits.get("pdf_dpi", options.pdf_dpi)
        if isinstance(source, bytes):
            self.native = decode_document(source, options, encode(password))
        else:
            self.native = open_document(os.fsencode(source), options, encode(password))

    def __len__(self):
        return self.native.get().page_count()

    def decode(self, int index):
        cdef string damage
        pixels = to_array(decode_page(dereference(self.native), index, damage))
        return pixels, damage.decode("utf-8", "backslashreplace")


@cython.final
cdef class Pdf:
    """A searchable copy of a file, to which `Pipeline.read_page` adds the text."""

    cdef unique_ptr[SearchablePdf] native

    def __cinit__(self, Pages pages not None):
        self.native = start_pdf(dereference(pages.native))

    def save(self, path):
        save_pdf(dereference(self.native), os.fsencode(path))


cdef ImageView view_of(Tensor pixels, str layout) except *:
    cdef ImageView image
    cdef int position = FORMATS.index(layout)
    image.data = <const uint8_t*>pixels.native.raw_data()
    image.height, image.width = pixels.shape[:2]
    image.format = <PixelFormat>position
    return image


@cython.final
cdef class Recipe:
    """How to preprocess: ImageNet's way or a config's, or neither, and then the changes to it."""

    cdef PreprocessOptions native

    def __cinit__(self, bint imagenet, bytes config, dict changes):
        cdef PreprocessOptions* native = &self.native
        if imagenet:
            self.native = for_imagenet()
        elif config:
            self.native = from_config(config)
        if "size" in changes:
            native.size.width, native.size.height = changes["size"]
        if "resize_to" in changes:
            native.resize_to.width, native.resize_to.height = changes["resize_to"]
        native.fit = <Fit><int>changes.get("fit", <int>native.fit)
        native.filter = <Filter><int>changes.get("filter", <int>native.filter)
        native.channels = <PixelFormat><int>changes.get("channels", <int>native.channels)
        native.max_side = changes.get("max_side", native.max_side)
        native.round_crop_down = changes.get("round_crop_down", native.round_crop_down)
        native.padding = changes.get("padding", native.padding)
        native.channels_last = changes.get("channels_last", native.channels_last)
        native.scale = changes.get("scale", native.scale)
        for channel, mean in enumerate(changes.get("mean", ())):
            native.mean[channel] = mean
        for channel, deviation in enumerate(changes.get("deviation", ())):
            native.deviation[channel] = deviation

    def apply(self, Tensor pixels not None, layout):
        cdef Preprocessed result = preprocess(view_of(pixels, layout), self.native)
        return to_array(result.tensor), result.scale_x, result.scale_y, result.left, result.top


cdef tuple corners(Box& box):
    return tuple([(box[corner].x, box[corner].y) for corner in range(4)])


cdef tuple describe(const string& text, float score, Box& box):
    return to_str(text), score, corners(box)


cdef list describe_lines(vector[Line] lines):
    return [
        (
            describe(line.text, line.score, line.box),
            [describe(word.text, word.score, word.box) for word in line.words],
        )
        for line in lines
    ]


cdef tuple describe_block(Block block):
    cells = [
        (cell.row, cell.column, cell.row_span, cell.column_span)
        + (to_str(cell.text), corners(cell.box))
        for cell in block.cells
    ]
    kind, text, marker = BLOCK_TYPES[<int>block.type], to_str(block.text), to_str(block.marker)
    return (kind, text, corners(block.box), block.lines, block.level, marker), cells


cdef dict describe_page(Page& page):
    return {
        "width": page.width,
        "height": page.height,
        "angle": page.angle,
        "lines": describe_lines(page.lines),
        "text": to_str(page.text()),
        "damage": page.damage.decode("utf-8", "backslashreplace"),
        "blocks": [describe_block(block) for block in page.blocks],
        "markdown": to_str(page.markdown()),
        "vertical": page.vertical,
        "origin": ORIGINS[<int>page.origin],
    }


cdef int fill_tuning(ReaderOptions& native, dict options) except -1:
    native.stages.detect = options.get("detect", True)
    native.stages.classify = options.get("classify", True)
    native.stages.recognise = options.get("recognise", True)
    native.threads = options.get("threads", 0)
    native.columns = options.get("columns", native.columns)
    if "pixel_threshold" in options:
        native.detector.pixel_threshold = <float>options["pixel_threshold"]
    if "box_threshold" in options:
        native.detector.box_threshold = <float>options["box_threshold"]
    if "unclip_ratio" in options:
        native.detector.unclip_ratio = <float>options["unclip_ratio"]
    native.detector.scale = options.get("scale", native.detector.scale)
    native.detector.max_side = options.get("max_side", native.detector.max_side)
    cdef RecogniserOptions* recogniser = &native.recogniser
    recogniser.min_score = options.get("min_score", recogniser.min_score)
    recogniser.space_threshold = options.get("space_threshold", recogniser.space_threshold)
    recogniser.batch_size = options.get("batch_size", recogniser.batch_size)
    return 0


@cython.final
cdef class Pipeline:
    """Takes each image as a Tensor of rows by columns by channels, and the name of its layout."""

    cdef unique_ptr[Reader] native
    cdef unsigned forks_at_load

    def __cinit__(self, models, session_settings, dict options):
        cdef ReaderOptions native
        fill_options(native.session, session_settings)
        fill_tuning(native, options)
        if os.path.isabs(models):
            find_models(native, os.fsencode(models))
        else:
            fetch_models(native, encode(models))
        self.native = open_reader(native)
        self.forks_at_load = fork_count()

    @property
    def inherited(self):
        """Whether it was made before this process forked, and so has lost its threads."""
        return self.forks_at_load != fork_count()

    def reports(self):
        return {
            STAGES[<int>each.stage]: describe_report(each.report)
            for each in self.native.get().reports()
        }

    def read(self, Tensor pixels not None, layout, allowed_characters, timeout, Stop stop):
        cdef ReadOptions options
        cdef Page page
        options.allowed_characters = encode(allowed_characters)
        if stop is not None:
            options.stop = stop.source.get_token()
        if timeout is None:
            page = read(dereference(self.native), view_of(pixels, layout), options)
        else:
            page = read_within(dereference(self.native), view_of(pixels, layout), options, timeout)
        return describe_page(page)

    def read_page(self, Pages pages not None, int index, allowed_characters, pdf_text, Pdf pdf):
        cdef ReadOptions options
        options.allowed_characters = encode(allowed_characters)
        options.pdf_text = pdf_text
        cdef Page page = read_page(
            dereference(self.native), dereference(pages.native), index, options
        )
        if pdf is not None:
            add_text(dereference(pdf.native), index, page)
        return describe_page(page)

    def detect(self, Tensor pixels not None, layout):
        return describe_lines(detect(dereference(self.native), view_of(pixels, layout)))

    def recognise(self, Tensor pixels not None, layout, boxes, allowed_characters):
        cdef ReadOptions options
        cdef vector[Box] native_boxes
        options.allowed_characters = encode(allowed_characters)
        native_boxes.resize(len(boxes))
        for index in range(native_boxes.size()):
            for corner in range(4):
                native_boxes[index][corner].x, native_boxes[index][corner].y = boxes[index][corner]
        cdef ImageView image = view_of(pixels, layout)
        return describe_lines(recognise(dereference(self.native), image, native_boxes, options))
