"""Input past a limit is refused within a second of CPU time and 1 GB of address space."""

import io
import resource
import struct
import zlib

import pytest
from onnx import ModelProto, SequenceProto, TensorProto
from PIL import Image
from small_models import identity


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@pytest.fixture
def refusal(mortar, tmp_path):
    """Writes the file and runs the command, which must fail. A number is a size in bytes."""

    def run(name, content, *arguments):
        with (tmp_path / name).open("wb") as file:
            file.truncate(content) if isinstance(content, int) else file.write(content)
        before = children_seconds()
        result = mortar(*arguments, "--threads", 1, code=1, preexec_fn=cap_memory, cwd=tmp_path)
        assert children_seconds() - before < 1
        assert len(result.stderr) < 1000
        return result.stderr

    return run


def encoded(kind, **options):
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, kind, **options)
    return bytearray(file.getvalue())


def chunk(content):
    return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))


def png(width, height, extra=b""):
    content = encoded("PNG")
    content[8:33] = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, 6, 0, 0, 0)) + extra
    return content


def compressed_text():
    return chunk(b"zTXta\0\0" + zlib.compress(b"a" * 7_000_000)) * 900


def patched(kind, mark, offset, replacement, **options):
    content = encoded(kind, **options)
    start = content.index(mark) + offset
    content[start : start + len(replacement)] = replacement
    return content


def jpeg_with_scans(count):
    content = encoded("JPEG", progressive=True)
    last_scan = content[content.rindex(b"\xff\xda") : -2]
    return content[:-2] + last_scan * count + content[-2:]


def tiff(tags, pages=1):
    """Every page has the same one byte of pixels."""
    tags = sorted({256: 1, 257: 1, 258: 8, 262: 1, 273: 8, 279: 1, **tags}.items())
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags)
    directory = struct.pack("<H", len(tags)) + entries
    starts = [10 + page * (len(directory) + 4) for page in range(1, pages)]
    body = b"".join(directory + struct.pack("<I", start) for start in [*starts, 0])
    return b"II*\0\x0a\0\0\0\0\0" + body


def pdf(pages=1, side=10):
    """With a flat page tree whose entries are all one page."""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {pages}/Kids[{'3 0 R ' * pages}]>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {side} {side}]>>",
    ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, text in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj{text}endobj\n"
    table += "0000000000 65535 f \n" * pages
    trailer = f"trailer<</Size {pages + 4}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {pages + 4}\n{table}{trailer}".encode()


IMAGES = {
    "png": (lambda: png(2**31 - 1, 2**31 - 1), "limit of 100000000"),
    "png of one row": (lambda: png(100_000_000, 1), "limit of 1000000 on a side"),
    "png chunk": (lambda: png(8, 8, b"\x7f\0\0\0eXIf"), "cut short"),
    "png text": (lambda: png(99999, 99999, compressed_text()), "limit of 100000000"),
    "jpeg": (lambda: patched("JPEG", b"\xff\xc0", 5, b"\xfd\xe8" * 2), "65000x65000 pixels"),
    "jpeg scans": (lambda: jpeg_with_scans(100_000), "more scans than the limit of 500"),
    "jpeg 2000": (lambda: patched("JPEG2000", b"\xff\x51", 6, b"\x7f" * 8), "limit of 100000000"),
    "gif": (lambda: patched("GIF", b"GIF", 6, b"\xff" * 4), "65535x65535 pixels"),
    "pnm": (lambda: b"P6 2000000000 2000000000 65535 ", "limit of 100000000"),
    "pnm pages": (lambda: b"P5 1 1 9 a" * 500_000, "more pages than the limit of 50000"),
    "webp": (lambda: patched("WEBP", b"\x9d\x01\x2a", 3, b"\xff\x3f" * 2), "16383x16383 pixels"),
    "bmp": (lambda: patched("BMP", b"BM", 18, b"\xff\xff\xff\x7f" * 2), "limit of 100000000"),
    "tiff": (lambda: tiff({256: 2**30, 257: 2**20}), "limit of 100000000"),
    "tiff tile": (lambda: tiff({322: 2**15 - 16, 323: 2**15 - 16}), "a tile of"),
    "tiff pages": (
        lambda: tiff({256: 10**6, 257: 10**6}, pages=500_000),
        "more pages than the limit of 50000",
    ),
    "pdf page": (lambda: pdf(side=10**8), "at any resolution"),
    "pdf pages": (lambda: pdf(pages=50_001), "more pages than the limit of 50000"),
    "file size": (lambda: 2**30 + 1, "limit of 1073741824 bytes"),
    "within the limits but not the memory": (lambda: 2**30, "image: out of memory"),
}


@pytest.mark.parametrize("case", IMAGES)
def test_images(refusal, classify, case):
    make, cause = IMAGES[case]
    assert cause in refusal("image", make(), *classify, "image")


def npy(shape):
    header = f"{{'descr': '<f4', 'fortran_order': True, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header + bytes(4)


def pb(shape):
    return TensorProto(dims=shape, data_type=TensorProto.FLOAT, float_data=[0]).SerializeToString()


def nested(levels, *tags):
    """Protobuf fields inside each other, deeper than protobuf's own library will write them."""
    parts, size = [], 0
    for tag in tags[::-1] * levels:
        length = SequenceProto(elem_type=size).SerializeToString()[1:]
        parts.append(bytes([tag]) + length)
        size += len(parts[-1])
    return b"".join(reversed(parts))


TENSORS = {
    "size.npy": (lambda: npy((2**20, 2**20)), "is truncated"),
    "overflow.npy": (lambda: npy((2**40, 2**40)), "overflows"),
    "axes.npy": (lambda: npy((1,) * 500_000), "limit of 64"),
    "size.pb": (lambda: pb([2**20, 2**20]), "needs 4398046511104 bytes"),
    "axes.pb": (lambda: pb([1] * 500_000), "limit of 64"),
    "arrays.json": (lambda: b"[" * 30_000_000, "limit of 64"),
    "objects.json": (lambda: b'{"x":' * 6_000_000, "limit of 64"),
    "long text.json": (lambda: b'["' + b"a" * 1_000_000 + b'"]', "should be a number"),
    "size.json": (lambda: 2**28 + 1, "limit of 268435456 bytes"),
}


@pytest.mark.parametrize("name", TENSORS)
def test_tensor_files(refusal, model, name):
    make, cause = TENSORS[name]
    assert cause in refusal(name, make(), "run", model, "-i", name)


@pytest.mark.slow
def test_a_stream_without_an_end(mortar):
    """No size is declared, so this reads as far as the limit, and has no cap on memory."""
    assert "limit of 2147483647 bytes" in mortar("inspect", "/dev/zero", code=1).stderr


def test_nested_sequences(refusal, model):
    model.write_bytes(identity("seq(float[])"))
    assert "limit of 32" in refusal("x.pb", nested(50_000, 0x2A), "run", model, "-i", "x.pb")


def test_empty_rows_are_not_spelt_out_without_end(refusal, model):
    model.write_bytes(identity("seq(float[])"))
    rows = SequenceProto(tensor_values=[TensorProto(dims=[2**40, 0], data_type=TensorProto.FLOAT)])
    arguments = ["run", model, "-i", "x.pb", "-o", "."]
    assert "empty rows" in refusal("x.pb", rows.SerializeToString(), *arguments)


def test_a_made_up_input(refusal, model):
    assert "not enough memory" in refusal("unused", 0, "run", model, "--shape", "99999x99999")


def test_nested_subgraphs(refusal):
    graph = nested(20_000, 0x0A, 0x2A, 0x32)
    length = SequenceProto(elem_type=len(graph)).SerializeToString()[1:]
    content = ModelProto(ir_version=9).SerializeToString() + b"\x3a" + length + graph
    assert "limit of 64" in refusal("deep.onnx", content, "inspect", "deep.onnx")


def test_a_weight_that_declares_more_than_it_holds(refusal):
    content = ModelProto.FromString(identity("float[]"))
    content.graph.initializer.add().MergeFromString(pb([2**20, 2**20]))
    content.graph.initializer[0].name = content.graph.node[0].input[0] = "weight"
    assert "weight" in refusal("a.onnx", content.SerializeToString(), "inspect", "a.onnx")


CONFIGS = {
    "size": (lambda: 2**24 + 1, "limit of 16777216 bytes"),
    "nesting": (lambda: b"a: " + b"[" * 2**23, "limit of 1000"),
    "indentation": (lambda: b"- " * 2**22, "cannot read the config"),
    "aliases": (
        lambda: b"a: &a " + b"a" * 2**18 + b"\ncharacter_dict: [" + b"*a," * 2**14 + b"]",
        "limit of 256",
    ),
    "input size": (
        lambda: b"PreProcess: {transform_ops: [ResizeImage: {size: [99999, 99999]}]}",
        "must be 1 to 4096",
    ),
    "threshold": (lambda: b"PostProcess: {thresh: .nan}", "thresh must be 0 to 1"),
}


@pytest.mark.parametrize("case", CONFIGS)
def test_configs(refusal, assets, tmp_path, case):
    make, cause = CONFIGS[case]
    (tmp_path / "cls.onnx").symlink_to(next(assets.glob("ocr-v4/*cls*")))
    arguments = ["ocr", "-m", tmp_path, "--no-detect", "--no-recognise", "--json", "page.png"]
    assert cause in refusal("cls.yml", make(), *arguments)
