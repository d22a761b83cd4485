"""What a lower precision changes on real inputs: embeddings, classes and transcripts."""

import difflib
import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import mortar
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tokenizers import Tokenizer

from bench.common import ROOT, print_heading, print_row
from bench.models.catalogue import MINILM, RESNET

SENTENCES = """\
The river rose overnight and the lower fields were under water by morning.
Farmers moved their cattle to the hill before the flood arrived.
Heavy rain is expected across the north for the rest of the week.
The central bank left interest rates unchanged at its meeting.
Shares fell sharply after the company warned of lower profits.
Prices in the shops rose faster than wages last year.
She scored twice in the second half to win the final.
The match was stopped for an hour because of the storm.
Our team has not lost at home since the spring.
Fry the onions gently until they are soft and golden.
The bread needs to rise for two hours in a warm place.
This soup tastes better on the day after you make it.
Restart the computer after the update has been installed.
The program crashes whenever the file is larger than memory.
A password should be long and hard for others to guess.
The last train to the coast leaves at a quarter past nine.
Flights were cancelled when fog covered the airport.
We drove all night and reached the border at dawn.
Take one tablet with water after each meal.
The doctor told him to rest his knee for a month.
Regular exercise lowers the risk of heart disease.
The telescope found a planet around a distant star.
Light from the sun takes eight minutes to reach us.
The museum opens its new gallery of paintings on Saturday.""".splitlines()
# Of those that scikit-image ships, whose own files give their credits.
PHOTOS = ["astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg"]


def load(model: Path, precision: Any) -> mortar.Session:
    """With no precision, on the stock provider."""
    return mortar.Session(model, providers=None if precision else "cpu", precision=precision)


def embeddings(precision: str | None) -> NDArray[Any]:
    tokenizer = Tokenizer.from_file(
        str(mortar.fetch("hf://Xenova/all-MiniLM-L6-v2/tokenizer.json"))
    )
    tokenizer.no_padding()
    session = load(MINILM.find(), precision)
    rows = []
    for sentence in SENTENCES:
        ids = np.array([tokenizer.encode(sentence).ids])
        feeds = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        rows.append(session.run(feeds)["last_hidden_state"][0].mean(axis=0))
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def nearest(vectors: NDArray[Any]) -> NDArray[Any]:
    return np.argsort(-vectors @ vectors.T, axis=1)[:, 1:4]


def crops() -> Iterator[NDArray[Any]]:
    folder = Path(str(distribution("scikit-image").locate_file("skimage/data")))
    mean, deviation = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    for name in PHOTOS:
        pixels = np.asarray(Image.open(folder / name).convert("RGB").resize((288, 288))) / 255
        for top, left, step in itertools.product((0, 32, 64), (0, 32, 64), (1, -1)):
            crop = (pixels[top : top + 224, left : left + 224][:, ::step] - mean) / deviation
            yield crop.transpose(2, 0, 1)[None].astype(np.float32)


def classes(precision: str | None) -> NDArray[Any]:
    session = load(RESNET.find(), precision)
    return np.array(
        [next(iter(session.run({"pixel_values": x}).values())).argmax() for x in crops()]
    )


def transcript(precision: str | None) -> list[str]:
    variables = {**os.environ, "MORTAR_FAST_CPU_PRECISION": precision or "exact"}
    with tempfile.TemporaryDirectory() as folder:
        sound = Path(folder, "speech.wav")
        subprocess.run(["espeak-ng", "-s", "150", "-w", sound, " ".join(SENTENCES)], check=True)
        command = [sys.executable, str(ROOT / "examples" / "transcribe.py"), str(sound)]
        command += [] if precision else ["--provider", "cpu"]
        return subprocess.check_output(command, env=variables, text=True).split()


def same_words(actual: list[str], expected: list[str]) -> str:
    blocks = difflib.SequenceMatcher(a=actual, b=expected, autojunk=False).get_matching_blocks()
    return f"{sum(block.size for block in blocks)} of {len(expected)}"


def same_rows(actual: NDArray[Any], expected: NDArray[Any]) -> str:
    same = (actual == expected).reshape(len(expected), -1).all(axis=1)
    return f"{same.sum()} of {len(expected)}"


def print_quality(precisions: Sequence[str]) -> None:
    checks: dict[Callable[[str | None], Any], dict[str, Callable[[Any, Any], str]]] = {
        embeddings: {
            "MiniLM: the lowest cosine of a sentence": lambda a, b: f"{(a * b).sum(1).min():.4f}",
            "MiniLM: the same three nearest, in order": lambda a, b: same_rows(
                nearest(a), nearest(b)
            ),
        },
        classes: {"ResNet-50: the same best class": same_rows},
        transcript: {"Whisper tiny: the same words": same_words},
    }
    print()
    print_heading("Against stock, on real inputs", *precisions, align_right=True)
    for run, measures in checks.items():
        expected, results = run(None), [run(precision) for precision in precisions]
        for title, measure in measures.items():
            print_row(title, *(measure(result, expected) for result in results))
