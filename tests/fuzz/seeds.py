"""Valid inputs for each fuzz target to start from, and the words of its format."""

import io
import struct

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

WORDS = {
    "npy": "descr fortran_order shape True False <f4 >c16 |b1 <U3 |S2 |O (0, 4294967296, L",
    "json": '[] [[ ]] {} null true false "NaN" "-Infinity" "x": "y": 1e39 -0.0 /* */ // \\u0000 '
    "\\ud83d 9223372036854775808 18446744073709551616 \ufeff",
    "model": "ai.onnx location length ORTM Identity ::",
    "dictionary": "character_dict: PostProcess: PreProcess: transform_ops: NormalizeImage: mean: "
    "std: ResizeImage: size: thresh: &a *a !!str --- ... %YAML ~ .inf \ufeff",
    "source": "hf:// http:// https:// datasets/ @refs/pr/ convert/ ../ ./ %2e %2f %00 %5c [::1] "
    ":80 user:secret@ .onnx C:",
    "provider": "library= required= true false = , :",
}


def npy():
    numbers = np.arange(6).reshape(2, 3)
    arrays = [numbers.astype(kind) for kind in ("?", "i1", ">u2", "i8", "f2", ">f4", ">c8", "S2")]
    arrays += [numbers.T, np.float64(1), np.zeros((0, 2)), np.array([["é", "猫a"]], ">U2")]
    for index, array in enumerate(arrays):
        file = io.BytesIO()
        np.lib.format.write_array(file, np.asarray(array), version=(index % 3 + 1, 0))
        yield file.getvalue()


def pb():
    row = np.float32([1, 2])
    tensors = [numpy_helper.from_array(row), helper.make_tensor("", TensorProto.STRING, [], [b"a"])]
    for name in ("FLOAT", "DOUBLE", "INT8", "UINT64", "BOOL", "FLOAT16", "INT4", "COMPLEX64"):
        tensors.append(helper.make_tensor("t", getattr(TensorProto, name), [2, 1], [1, 0]))
    scalars = numpy_helper.from_list([np.array(value) for value in row])
    messages = [
        tensors,
        [numpy_helper.from_list([row, row]), numpy_helper.from_list([[row], [row]])],
        [
            helper.make_map("", TensorProto.INT64, [1, 2], scalars),
            helper.make_map("", TensorProto.STRING, [b"a", b"b"], scalars),
        ],
        [numpy_helper.from_optional(row), numpy_helper.from_optional([row])],
    ]
    for selector, group in enumerate(messages):
        yield from (bytes([selector]) + message.SerializeToString() for message in group)


def model():
    header = '<ir_version: 9, opset_import: ["": 19, "own": 1], metadata_props: ["a": "b"]>'
    for text in (
        "g (float[n,2] x) => (float[n,2] y) <float[2] w = {1, 2}> { y = Add(x, w) }",
        "g (seq(map(int64, float)) x, optional(float[1]) o) => (bool y) { y = own.Has(x, o) }",
        """g (bool c) => (float y) { y = If(c) <
             then_branch = a () => (float t) { t = Constant<value = float {1}>() },
             else_branch = b () => (float e) { e = own.Twice(c) }> }
           <domain: "own", opset_import: ["": 19]> Twice (x) => (y) { y = Add(x, x) }""",
    ):
        parsed = onnx.parser.parse_model(header + text)
        yield parsed.SerializeToString()
    weights = parsed.graph.initializer.add(name="w", data_location=TensorProto.EXTERNAL)
    weights.external_data.add(key="location", value="w.bin")
    weights.external_data.add(key="length", value="8")
    parsed.graph.sparse_initializer.add().values.CopyFrom(numpy_helper.from_array(np.ones(1), "s"))
    yield parsed.SerializeToString()


def json():
    """The first byte is 32 times the container, plus the element type less one."""
    containers = ["[[1, 1]]", "[]", "null", "[[1], 1]", '{"a": 1}', '{"-3": 1}', '[{"1": 1}, {}]']
    for container, text in enumerate(containers):
        for element in (TensorProto.FLOAT, TensorProto.INT64, TensorProto.INT4, TensorProto.BOOL):
            yield bytes([32 * container + element - 1]) + text.encode()
    yield b'\x00\xef\xbb\xbf{"x": ["NaN", 1.5e3], /* b */ "y": true}\r\n'
    yield b'\x07["a\\n", "\\ud83d\\ude42"]'


def dictionary():
    yield "a\nb\n \n猫\n0\n".encode()
    yield "\ufeffa\r\nbc\r\n".encode()
    yield b"PostProcess:\n  thresh: 0.3\n  character_dict:\n  - a\n  - ~\n  - '\"'\n"
    yield b"""character_dict: [a]
PreProcess:
  transform_ops:
  - ResizeImage: {size: [160, 80]}
  - NormalizeImage: {mean: [0.5, 0.5, 0.5], std: [1, 1, 1]}
"""


def encode(mode, kind, **options):
    file = io.BytesIO()
    Image.radial_gradient("L").resize((5, 4)).convert(mode).save(file, kind, **options)
    return file.getvalue()


def bmp():
    yield from (encode(mode, "BMP") for mode in ("1", "RGB", "RGBA"))
    for bits, compression, table, pixels in (
        (8, 1, bytes(8), bytes([2, 1, 0, 0, 0, 3, 1, 0, 1, 0, 0, 2, 1, 0, 0, 1])),
        (4, 2, bytes(8), bytes([3, 0x10, 0, 1])),
        (16, 3, struct.pack("<III", 0xF800, 0x7E0, 0x1F), bytes(16)),
    ):
        header = struct.pack("<8xIIiiHHI20x", 54 + len(table), 40, 4, 2, 1, bits, compression)
        yield b"BM" + header + table + pixels
    yield b"BM" + struct.pack("<8xIIHHHH", 26, 12, 1, 1, 1, 24) + bytes(4)


def image():
    exif = Image.Exif()
    exif[0x112] = 6
    yield from (encode("RGB", kind, exif=exif) for kind in ("JPEG", "PNG", "WEBP", "TIFF"))
    yield from (encode(mode, "PNG") for mode in ("1", "LA", "I;16"))
    yield from (encode(mode, "JPEG", progressive=True) for mode in ("L", "CMYK"))
    yield from (encode(mode, "TIFF") for mode in ("L", "LA", "I;16", "RGBA", "CMYK", "YCbCr"))
    yield from (encode(mode, "JPEG2000") for mode in ("L", "RGBA", "YCbCr"))
    yield from (encode(mode, "PPM") for mode in ("1", "RGB", "I;16"))
    yield b"P2 2 1 9 0 9 P7 WIDTH 1 HEIGHT 1 DEPTH 2 MAXVAL 255 ENDHDR ab"
    yield encode("P", "GIF", transparency=0)
    yield encode("RGBA", "WEBP", lossless=True)
    yield encode("1", "TIFF", compression="group4", dpi=(204, 98))
    yield encode("L", "TIFF", compression="jpeg")
    yield encode("RGB", "TIFF", compression="tiff_lzw", strip_size=20)
    yield encode("L", "TIFF", save_all=True, append_images=[Image.new("L", (2, 2))])


def source():
    yield b"hf://owner/repo/onnx/model.onnx"
    yield b"hf://datasets/owner/repo@refs/pr/1/a b.txt"
    yield b"hf://owner/repo@v%2F1/file"
    yield b"https://user:secret@models.invalid:8443/a%20b/model.onnx?key=1#part"
    yield b"HTTP://[::1]/"


def provider():
    yield b"cpu"
    yield b"cuda:device_id=0, required=true"
    yield b"own:library=/a/b.so,shapes=x:1x3,y:2,empty="


SEEDS = {
    make.__name__: make for make in (npy, pb, model, json, dictionary, bmp, image, source, provider)
}


def write_seeds(target, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for index, content in enumerate(SEEDS[target]()):
        (folder / f"seed-{index}").write_bytes(content)


def write_words(target, path):
    """In libFuzzer's dictionary format."""
    escaped = ("".join(f"\\x{byte:02x}" for byte in w.encode()) for w in WORDS[target].split())
    path.write_text("".join(f'"{word}"\n' for word in escaped))
