"""Export a PyTorch model from the hub. It runs in the environment of export-requirements.txt."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import timm
import torch
import transformers


class Network(NamedTuple):
    module: Any
    example: dict[str, Any]
    input_axes: dict[int, str]  # the dynamic ones, which all the inputs share
    output: str
    output_axes: dict[int, str]


def first_output(model: Any, names: list[str]) -> Any:
    """A module that takes the named inputs in order, and returns one tensor."""

    def forward(*inputs: Any) -> Any:
        return model(**dict(zip(names, inputs, strict=True)))[0]

    module = torch.nn.Module()
    module.model, module.forward = model, forward
    return module


def text_encoder(repository: str) -> Network:
    model = transformers.AutoModel.from_pretrained(repository)
    # A padded batch, so that tracing cannot take a short cut around the mask.
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    example = dict(tokenizer(["A first sentence.", "Another."], padding=True, return_tensors="pt"))
    axes = {0: "batch", 1: "length"}
    return Network(first_output(model, list(example)), example, axes, "last_hidden_state", axes)


def vision_transformer(repository: str) -> Network:
    model = transformers.AutoModel.from_pretrained(repository)
    example = {"pixel_values": torch.zeros(2, 3, 224, 224)}
    return Network(
        first_output(model, list(example)),
        example,
        {0: "batch", 2: "height", 3: "width"},
        "last_hidden_state",
        {0: "batch", 1: "patches"},
    )


def speech_encoder(repository: str) -> Network:
    model = transformers.AutoModelForCTC.from_pretrained(repository)
    example = {"input_values": torch.zeros(2, 16000)}
    return Network(
        first_output(model, list(example)),
        example,
        {0: "batch", 1: "samples"},
        "logits",
        {0: "batch", 1: "frames"},
    )


def image_classifier(repository: str) -> Network:
    model = timm.create_model(f"hf_hub:{repository}", pretrained=True)
    example = {"pixel_values": torch.zeros(2, 3, 224, 224)}
    return Network(model, example, {0: "batch"}, "logits", {0: "batch"})


KINDS: dict[str, Callable[[str], Network]] = {
    kind.__name__: kind
    for kind in (text_encoder, vision_transformer, speech_encoder, image_classifier)
}


def export(network: Network, path: Path, dynamo: bool, **options: Any) -> None:
    if dynamo:
        options["dynamic_shapes"] = (tuple(network.input_axes for _ in network.example),)
    else:
        options["dynamic_axes"] = {
            **dict.fromkeys(network.example, network.input_axes),
            network.output: network.output_axes,
        }
    torch.onnx.export(
        network.module.eval(),
        tuple(network.example.values()),
        path,
        input_names=list(network.example),
        output_names=[network.output],
        dynamo=dynamo,
        **options,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("repository")
    parser.add_argument("path", type=Path)
    parser.add_argument("--dynamo", action="store_true", help="use PyTorch's default exporter")
    args = parser.parse_args()
    export(KINDS[args.kind](args.repository), args.path, args.dynamo)


if __name__ == "__main__":
    main()
