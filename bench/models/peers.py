"""Engines that are made for one kind of model, each with its own form of the same weights."""

import functools
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.models import sources
from bench.models.catalogue import SMOL_REPOSITORY
from bench.models.decoders import WHISPER_START

LLAMA_CPP_PYTHON = "0.3.38"
WHISPER_CHECKPOINT = "openai/whisper-tiny.en"


def build_llama_cpp(folder: Path) -> None:
    """Only the library, for this processor. pip would also build its tools, which take longer."""
    with tempfile.TemporaryDirectory() as scratch:
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "-d", scratch]
        download += ["--no-build-isolation", f"llama-cpp-python=={LLAMA_CPP_PYTHON}"]
        subprocess.run(download, stdout=sys.stderr, check=True)
        with tarfile.open(next(Path(scratch).iterdir())) as archive:
            archive.extractall(scratch)
        build, source = (
            Path(scratch) / "build",
            Path(scratch) / f"llama_cpp_python-{LLAMA_CPP_PYTHON}",
        )
        unwanted = ["COMMON", "TESTS", "TOOLS", "EXAMPLES", "SERVER", "APP"]
        configure = ["cmake", "-GNinja", "-S", source / "vendor/llama.cpp", "-B", build]
        configure += ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", "-DGGML_CCACHE=OFF"]
        configure += [
            "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON",
            *(f"-DLLAMA_BUILD_{x}=OFF" for x in unwanted),
        ]
        jobs = os.environ.get("MORTAR_JOBS", "1")
        for command in (configure, ["cmake", "--build", build, "-j", jobs, "--target", "llama"]):
            subprocess.run(list(map(str, command)), stdout=sys.stderr, check=True)
        shutil.move(build / "bin", source / "llama_cpp/lib")
        shutil.move(source, folder)


def llama_cpp_source() -> Path:
    return sources.find(f"llama.cpp-{LLAMA_CPP_PYTHON}", build_llama_cpp, "source")


@functools.cache
def llama_cpp() -> Any:
    sys.path.append(str(llama_cpp_source()))
    return import_module("llama_cpp")


def convert_to_q4_0(path: Path) -> None:
    library, whole = llama_cpp(), path.with_name("float32.gguf")
    converter = llama_cpp_source() / "vendor/llama.cpp/convert_hf_to_gguf.py"
    checkpoint = sources.checkpoint(SMOL_REPOSITORY)
    sources.run_exporter(converter, checkpoint, "--outtype", "f32", "--outfile", whole)
    settings = library.llama_model_quantize_default_params()
    settings.ftype = library.LLAMA_FTYPE_MOSTLY_Q4_0
    if library.llama_model_quantize(bytes(whole), bytes(path), settings) != 0:
        raise RuntimeError(f"llama.cpp cannot quantise {whole}")
    whole.unlink()


def llama_cpp_writer(threads: int, capacity: int) -> Callable[[list[int], int], Iterator[int]]:
    """Greedy, with the logits read as they are for the other engines."""
    library = llama_cpp()
    model = library.Llama(
        str(sources.find("smol_gguf", convert_to_q4_0, "model.gguf")),
        n_ctx=capacity,
        n_threads=threads,
        n_threads_batch=threads,
        flash_attn=True,
        verbose=False,
    )

    def write(prompt: list[int], count: int) -> Iterator[int]:
        model.reset()
        new = prompt
        for _ in range(count):
            model.eval(new)
            logits = library.llama_get_logits_ith(model.ctx, -1)
            new = [int(np.ctypeslib.as_array(logits, (model.n_vocab(),)).argmax())]
            yield new[0]

    return write


def convert_to_ctranslate2(path: Path) -> None:
    folders = ["--model", sources.checkpoint(WHISPER_CHECKPOINT), "--output_dir", path.parent]
    converter = "ctranslate2.converters.transformers"
    sources.run_exporter("-m", converter, *folders, "--quantization", "int8", "--force")


def ctranslate2_listener(threads: int, end: int) -> Callable[[NDArray[Any], int], Iterator[int]]:
    """Greedy, and never choosing the token `end`."""
    library = import_module("ctranslate2")
    folder = sources.find("whisper_ct2", convert_to_ctranslate2, "model.bin").parent
    model = library.models.Whisper(str(folder), compute_type="int8", intra_threads=threads)

    def listen(features: NDArray[Any], count: int) -> Iterator[int]:
        [result] = model.generate(
            library.StorageView.from_array(features),
            [WHISPER_START],
            beam_size=1,
            max_length=2 * count,  # it gives half of this to the prompt
            suppress_blank=False,
            suppress_tokens=[end],
        )
        yield from result.sequences_ids[0]

    return listen
