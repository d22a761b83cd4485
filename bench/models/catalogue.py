"""The models that the benchmark runs. Adding one is an entry in MODELS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bench.models import convert, decoders, errors, inputs, sources
from bench.models.sources import downloaded, exported, from_assets
from bench.workloads import Feeds


@dataclass(frozen=True)
class Model:
    name: str  # of its folder, and for --only
    title: str
    source: sources.Source
    inputs: inputs.Inputs
    length: int
    describe_input: str  # with {} for the length
    stream: Sequence[int] = ()  # the lengths that a stream of calls draws from
    error: Callable[[NDArray[Any], NDArray[Any]], float] = errors.of_values
    original: "Model | None" = None  # in float32, if this one is not
    distance: Callable[[NDArray[Any], NDArray[Any]], float] = errors.distance  # from the original
    role: Literal["whole", "prompt", "step"] = "whole"  # the last two are a decoder's
    folder: str = ""  # in place of its name, for entries that share a file

    @property
    def described(self) -> str:
        return self.describe_input.format(self.length)

    @property
    def is_charted(self) -> bool:
        """Real float32 models that run whole."""
        is_plain = self.role == "whole" and self.original is None
        return is_plain and self.source is not sources.lone_convolution

    def find(self) -> Path:
        return sources.find(self.folder or self.name, self.source)

    def feeds(self, length: int = 0) -> Feeds:
        return self.inputs(np.random.default_rng(0), length or self.length)


def text_encoder(name: str, title: str, source: sources.Source) -> Model:
    return Model(name, title, source, inputs.tokens, 128, "{} tokens", stream=range(8, 129))


def ocr(name: str, title: str, file: str, shape: tuple[int, int, int]) -> Model:
    count, height, width = shape
    described = f"{count}×3×{height}×{{}}"
    return Model(name, title, from_assets(file), inputs.pixels(count, height), width, described)


def quantised(original: Model, form: str, suffix: str, source: sources.Source) -> Model:
    name, title = f"{original.name}_{suffix}", f"{original.title}, {form}"
    return replace(original, name=name, title=title, source=source, stream=(), original=original)


def whisper(file: str) -> sources.Source:
    return downloaded(WHISPER_REPOSITORY, f"onnx/{file}.onnx")


WHISPER_REPOSITORY = "Xenova/whisper-tiny.en"
SMOL_REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM = text_encoder(
    "minilm", "MiniLM-L6", downloaded("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
)
BERT = text_encoder(
    "bert_base", "BERT base", exported("text_encoder", "google-bert/bert-base-uncased")
)
RESNET = Model(
    "resnet50",
    "ResNet-50",
    exported("image_classifier", "timm/resnet50.a1_in1k"),
    inputs.photo,
    224,
    "1×3×{0}×{0}",
)
KOKORO = Model(
    "kokoro",
    "Kokoro",
    downloaded("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
    inputs.kokoro_phonemes,
    40,
    "{} phonemes",
    stream=range(8, 41),
    error=errors.of_spectrum,
    distance=errors.of_mean_spectrum,
)
WHISPER_ENCODER = Model(
    "whisper_enc", "Whisper tiny encoder", whisper("encoder_model"), inputs.mel_spectrum, 30, "{} s"
)
WHISPER_DECODER: Model = Model(
    "whisper_dec",
    "Whisper tiny decoder",
    whisper("decoder_model_merged"),
    lambda _, cached: decoders.whisper_step(WHISPER_ENCODER.find(), WHISPER_DECODER.find(), cached),
    24,
    "a step after {}",
    role="step",
)
SMOL_FLOAT32 = Model(
    "smol_fp32",
    "SmolLM2 135M",
    sources.built(SMOL_REPOSITORY, "fp32"),
    lambda _, length: decoders.smol_prompt(length),
    128,
    "a prompt of {}",
    role="prompt",
)
SMOL = replace(
    quantised(SMOL_FLOAT32, "4 bits", "", sources.built(SMOL_REPOSITORY, "int4")),
    name="smol_prompt",
    folder="smol",
)
PAGE, LINE, LINES = (1, 960, 736), (1, 48, 640), (6, 48, 192)
MODELS = [
    MINILM,
    BERT,
    text_encoder(
        "e5_small", "E5 small", exported("text_encoder", "intfloat/e5-small-v2", "--dynamo")
    ),
    RESNET,
    Model(
        "dinov2_small",
        "DINOv2 small",
        exported("vision_transformer", "facebook/dinov2-small"),
        inputs.photo,
        224,
        "1×3×{0}×{0}",
    ),
    WHISPER_ENCODER,
    Model(
        "wav2vec2",
        "wav2vec 2.0 base",
        exported("speech_encoder", "facebook/wav2vec2-base-960h"),
        inputs.waveform,
        3000,
        "{} ms",
        stream=range(500, 3001, 20),
    ),
    KOKORO,
    Model(
        "piper",
        "Piper medium",
        downloaded("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        inputs.piper_phonemes,
        100,
        "{} phonemes",
        stream=range(10, 101),
    ),
    ocr("ocr_v4_det", "PP-OCRv4 detector", "ocr-v4/ch_PP-OCRv4_det_infer.onnx", PAGE),
    ocr("ocr_v4_rec", "PP-OCRv4 recogniser", "ocr-v4/ch_PP-OCRv4_rec_infer.onnx", LINE),
    ocr("ocr_v4_cls", "PP-OCRv4 classifier", "ocr-v4/ch_ppocr_mobile_v2.0_cls_infer.onnx", LINES),
    ocr("ocr_v6_det", "PP-OCRv6 small detector", "ocr-v6/PP-OCRv6_det_small.onnx", PAGE),
    ocr("ocr_v6_rec", "PP-OCRv6 small recogniser", "ocr-v6/PP-OCRv6_rec_small.onnx", LINE),
    Model(
        "lone_conv",
        "A lone 1×1 convolution",
        sources.lone_convolution,
        inputs.pixels(1, 224),
        224,
        "1×3×224×{}",
    ),
    quantised(
        MINILM, "int8", "q8", downloaded("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    ),
    quantised(MINILM, "float16", "fp16", lambda path: convert.to_float16(MINILM.find(), path)),
    quantised(BERT, "int8", "q8", lambda path: convert.to_dynamic_int8(BERT.find(), path)),
    quantised(
        RESNET,
        "static int8",
        "qdq",
        lambda path: convert.to_static_int8(RESNET.find(), path, RESNET.inputs, RESNET.length),
    ),
    quantised(WHISPER_ENCODER, "int8", "q8", whisper("encoder_model_quantized")),
    quantised(
        KOKORO,
        "int8",
        "q8",
        downloaded("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"),
    ),
    WHISPER_DECODER,
    quantised(WHISPER_DECODER, "int8", "q8", whisper("decoder_model_merged_quantized")),
    SMOL,
    replace(
        SMOL,
        name="smol_step",
        inputs=lambda _, cached: decoders.smol_step(SMOL_FLOAT32.find(), cached),
        describe_input="a step after {}",
        role="step",
    ),
]
