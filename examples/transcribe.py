"""Turn English speech in a sound file into text, with Whisper.

python examples/transcribe.py speech.wav
"""

import argparse
import json
import os
from collections.abc import Iterator
from typing import Any

os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # or it warns that PyTorch is absent

import mortar
import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from tokenizers import Tokenizer
from transformers import WhisperFeatureExtractor

REPOSITORY = "hf://Xenova/whisper-tiny.en"


def read_settings(name: str) -> Any:
    with open(mortar.fetch(f"{REPOSITORY}/{name}.json"), encoding="utf-8") as file:
        return json.load(file)


def choose_tokens(decoder: mortar.Loop, states: NDArray[Any], config: Any) -> Iterator[int]:
    """The likeliest token each time. The loop carries the cache, and sets use_cache_branch."""
    decoder.reset()
    new = [config["decoder_start_token_id"], config["no_timestamps_token_id"]]
    banned = config["suppress_tokens"] + config["begin_suppress_tokens"]
    for _ in range(config["max_length"] - len(new)):
        outputs = decoder.run({"input_ids": [new], "encoder_hidden_states": states}, ["logits"])
        scores = outputs["logits"][0, -1]
        scores[banned] = -np.inf
        token = int(scores.argmax())
        if token == config["eos_token_id"]:
            return
        yield token
        new, banned = [token], config["suppress_tokens"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sound", help="a WAV, FLAC, MP3 or Ogg file")
    parser.add_argument("--quantized", action="store_true", help="use the 8-bit model")
    parser.add_argument("--provider", help="such as cuda, or cpu for the stock one")
    args = parser.parse_args()
    try:
        with open(args.sound, "rb") as file:
            channels, rate = soundfile.read(file, dtype="float32", always_2d=True)
    except (OSError, soundfile.LibsndfileError) as error:
        parser.exit(1, f"error: cannot read {args.sound}: {error}\n")

    def load(name: str) -> mortar.Session:
        file = f"{REPOSITORY}/onnx/{name}{'_quantized' * args.quantized}.onnx"
        return mortar.Session(file, providers=args.provider)

    encoder, decoder = load("encoder_model"), mortar.Loop(load("decoder_model_merged"))
    config = read_settings("generation_config")
    extractor = WhisperFeatureExtractor.from_dict(read_settings("preprocessor_config"))
    tokenizer = Tokenizer.from_file(str(mortar.fetch(f"{REPOSITORY}/tokenizer.json")))

    samples = soxr.resample(channels.mean(axis=1), rate, extractor.sampling_rate)
    # Whisper hears 30 seconds at a time. A word that a cut falls in may come out wrong.
    for start in range(0, len(samples), extractor.n_samples):
        window = samples[start : start + extractor.n_samples]
        features = extractor(window, sampling_rate=extractor.sampling_rate, return_tensors="np")
        [states] = encoder.run(features, ["last_hidden_state"]).values()
        tokens = choose_tokens(decoder, states, config)
        print(tokenizer.decode(list(tokens)).strip(), flush=True)


if __name__ == "__main__":
    main()
