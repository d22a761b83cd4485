"""Count a model's arithmetic, from the shapes in a profile of one run."""

import functools
import json
import math
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.models import sessions
from bench.models.catalogue import Model

Shape = list[int]

# From the shapes of a node's inputs and of its first output.
MULTIPLY_ADDS: dict[str, Callable[[list[Shape], Shape], int]] = {
    "Conv": lambda inputs, output: math.prod(output) * math.prod(inputs[1][1:]),
    "ConvTranspose": lambda inputs, output: math.prod(inputs[0]) * math.prod(inputs[1][1:]),
    "Gemm": lambda inputs, output: math.prod(inputs[0]) * output[-1],
    "LSTM": lambda inputs, output: math.prod(inputs[0][:2]) * sum(map(math.prod, inputs[1:3])),
    "MatMul": lambda inputs, output: math.prod(output) * inputs[0][-1],
}


def shapes(tensors: list[dict[str, Shape]]) -> list[Shape]:
    return [shape for tensor in tensors for shape in tensor.values()]


@functools.cache
def count(model: Model) -> int:
    """Two for each multiply-add in the convolutions and matrix products, as the model has them."""
    options = sessions.unoptimised_options()
    options.enable_profiling = True
    # The profile leaves out the shapes of weights that the runtime has packed.
    options.add_session_config_entry("session.disable_prepacking", "1")
    with tempfile.TemporaryDirectory() as folder:
        options.profile_file_prefix = str(Path(folder) / "profile")
        session = sessions.load(model.find(), options)
        session.run(None, model.feeds())
        events = json.loads(Path(session.end_profiling()).read_text(encoding="utf-8"))

    total = 0
    for event in events:
        node = event.get("args", {})
        if rule := MULTIPLY_ADDS.get(node.get("op_name")):
            total += rule(shapes(node["input_type_shape"]), shapes(node["output_type_shape"])[0])
    return 2 * total
