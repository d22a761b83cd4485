"""Continue a text with a language model, such as SmolLM2, from ONNX Runtime's model builder.

python -m onnxruntime_genai.models.builder -m HuggingFaceTB/SmolLM2-135M-Instruct \\
    -p int4 -e cpu -o smol --extra_options hf_token=false
python examples/continue_text.py smol "Once upon a time"
"""

import argparse
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import mortar
import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream


def choose_tokens(session: mortar.Session, prompt: list[int], count: int) -> Iterator[int]:
    """The likeliest token each time. Each cache is one buffer, which the model writes in place."""
    loop = mortar.Loop(session, capacity=len(prompt) + count)
    new = prompt
    for length in range(len(prompt), len(prompt) + count):
        outputs = loop.run({"input_ids": [new], "attention_mask": np.ones((1, length), np.int64)})
        new = [int(outputs["logits"][0, -1].argmax())]
        yield new[0]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the builder's output")
    parser.add_argument("text")
    parser.add_argument("--tokens", type=int, default=64, help="the most to add")
    parser.add_argument("--provider", help="such as cuda, or cpu for the stock one")
    args = parser.parse_args()
    if not (args.folder / "genai_config.json").is_file():
        parser.error(f"{args.folder} has no genai_config.json, so the builder did not make it")

    config = json.loads((args.folder / "genai_config.json").read_text(encoding="utf-8"))["model"]
    tokenizer = Tokenizer.from_file(str(args.folder / "tokenizer.json"))
    prompt = tokenizer.encode(args.text).ids
    room = config["context_length"] - len(prompt)
    if not prompt or not 0 < args.tokens <= room:
        parser.error(f"expected some text, and --tokens from 1 to {room}")
    session = mortar.Session(
        args.folder / config["decoder"]["filename"],
        providers=args.provider,
        dimensions={"kv_cache_dim": config["decoder"]["head_size"]},  # which the file leaves open
    )

    ends = np.ravel(config["eos_token_id"])
    stream = DecodeStream(prompt, skip_special_tokens=True)  # a character may span tokens
    print(args.text, end="")
    tokens = choose_tokens(session, prompt, args.tokens)
    for token in itertools.takewhile(lambda token: token not in ends, tokens):
        print(stream.step(tokenizer, token) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    main()
