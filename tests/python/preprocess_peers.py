"""Compares mortar.preprocess with torchvision and transformers, in an environment that has them."""

import itertools
import json
import sys
from pathlib import Path

import mortar
import numpy as np
import transformers
from PIL import Image
from torchvision import transforms

NAMES = "Beit Bit Blip CLIP ConvNext DeiT Detr MobileNetV1 MobileNetV2 RTDetr Segformer Siglip ViT"


def configs(kind):
    """All that the class saves, and then as little as an old file may hold."""
    yield json.loads(kind().to_json_string())
    if "RTDetr" not in kind.__name__:  # which refuses a single side
        yield {"size": 72, "crop_size": 63}


def main(photo, config):
    sizes = [*np.random.default_rng(0).integers(80, 700, (20, 2)).tolist(), [900, 300], [224, 224]]
    images = [Image.open(photo).resize(size) for size in sizes]

    steps = [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()]
    steps.append(transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    for image in images:
        found = mortar.preprocess(image, "imagenet").tensor[0]
        np.testing.assert_allclose(found, transforms.Compose(steps)(image), atol=2e-6)

    for name in NAMES.split():
        kind = getattr(transformers, f"{name}ImageProcessorPil")
        for keys, image in itertools.product(configs(kind), images[-5:]):
            config.write_text(json.dumps({**keys, "image_processor_type": f"{name}ImageProcessor"}))
            expected = kind.from_dict(keys)(image, return_tensors="np")["pixel_values"]
            found = mortar.preprocess(image, config).tensor
            np.testing.assert_allclose(found, expected, atol=2e-6, err_msg=f"{name} {keys}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
