"""Each package doing its usual job through its own API: `workloads MODELS PACKAGE [MODE]`.

It prints the job's result as JSON, with the seconds that it takes if MODE is "time".
"""

import io
import json
import subprocess
import sys
import time
import wave
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench.common import RECEIPT, ROOT, asset, medians

Job = Callable[[], Any]
SENTENCE = "The kettle is on the table, and the window is open."
LICENCE = (ROOT / "LICENSE").read_text(encoding="utf-8")


def rapidocr(models: Path) -> Job:
    from rapidocr import RapidOCR

    from bench.ocr.rapid import model_settings

    settings = {"Global.log_level": "critical", **model_settings(asset("ocr-v6"))}
    engine: Any = RapidOCR(params=settings)
    return lambda: engine(RECEIPT).txts


def magika(models: Path) -> Job:
    from magika import Magika

    engine = Magika()
    names = ["CMakeLists.txt", "LICENSE", "README.md", "cli/main.cpp", "dev", "tools/lint.py"]
    contents = [path.read_bytes() for path in [RECEIPT, *(ROOT / name for name in names)]]
    return lambda: [str(engine.identify_bytes(each).output.label) for each in contents]


def fastembed(models: Path) -> Job:
    from fastembed import TextEmbedding

    name, folder = "sentence-transformers/all-MiniLM-L6-v2", str(models / "minilm")
    engine = TextEmbedding(name, cache_dir=str(models), specific_model_path=folder)
    return lambda: np.array(list(engine.embed(LICENCE.split("\n\n") * 4)))


def piper(models: Path) -> Job:
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(models / "piper.onnx")
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    return lambda: np.hstack(
        [each.audio_float_array for each in voice.synthesize(SENTENCE, steady)]
    )


def kokoro(models: Path) -> Job:
    from kokoro_onnx import Kokoro

    engine = Kokoro(str(models / "kokoro.onnx"), str(models / "kokoro-voices.npz"))
    return lambda: engine.create("The kettle is on the table.", "af_heart", trim=False)[0]


def silero(models: Path) -> Job:
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    spoken = subprocess.check_output(["espeak-ng", "--stdout", SENTENCE])
    with wave.open(io.BytesIO(spoken)) as sound:
        samples = np.frombuffer(sound.readframes(sound.getnframes()), np.int16) / 32768
        positions = np.arange(0, len(samples), sound.getframerate() / 16000)
    speech = np.interp(positions, np.arange(len(samples)), samples)
    audio = torch.from_numpy(np.hstack([np.zeros(32000), speech] * 3, dtype=np.float32))
    model = load_silero_vad(onnx=True)
    return lambda: get_speech_timestamps(audio, model)


PACKAGES = {
    "rapidocr": rapidocr,
    "magika": magika,
    "fastembed": fastembed,
    "piper-tts": piper,
    "kokoro-onnx": kokoro,
    "silero-vad": silero,
}


def timer(job: Job) -> Callable[[], float]:
    job()  # some load their models at first use

    def measure() -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return measure


def main(models: str, package: str, mode: str = "") -> None:
    prepare = PACKAGES[package]
    if mode == "time":
        import mortar

        stock = timer(prepare(Path(models)))
        with mortar.accelerate():
            accelerated = timer(prepare(Path(models)))
        rounds = min(max(round(4 / stock()), 5), 31)
        result = medians([stock, accelerated], rounds)
    else:
        if mode == "alias":
            import mortar.onnxruntime

            sys.modules["onnxruntime"] = mortar.onnxruntime
        result = prepare(Path(models))()
    print(json.dumps(result, default=np.ndarray.tolist))


if __name__ == "__main__":
    main(*sys.argv[1:])
