"""mortar.preprocess, against Pillow, torchvision and transformers."""

import io
import json
import random
import subprocess
from importlib.resources import files

import mortar
import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

FILTERS = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
AS_BYTES = {"scale": 1, "channels_last": True}


@pytest.fixture(scope="module")
def photo():
    return Image.fromarray(load_sample_image("china.jpg"))


def noise(width, height, mode="RGB"):
    """Black and white, so that a cubic filter overshoots everywhere."""
    levels = np.random.default_rng(width).integers(0, 2, (height, width, 3), np.uint8) * 255
    return Image.fromarray(levels).convert(mode)


def normalised(image, mean=MEAN, deviation=DEVIATION):
    return ((np.asarray(image) / 255 - mean) / deviation).transpose(2, 0, 1)[None]


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_resizing_gives_pillows_bytes(name, mode):
    choose = random.Random(0)
    for _ in range(60):
        image = noise(choose.randint(1, 150), choose.randint(1, 90), mode)
        size = choose.randint(1, 100), choose.randint(1, 100)
        found = mortar.preprocess(image, size=size, filter=name, **AS_BYTES).tensor[0]
        np.testing.assert_array_equal(found, image.resize(size, FILTERS[name]).convert("RGB"))


# The margins are 111, 117 and 118 pixels, and a half goes to the even side.
@pytest.mark.parametrize(("width", "left"), [(335, 56), (341, 58), (342, 59)])
def test_imagenet(photo, width, left):
    image = photo.resize((2 * width + 1, 512))
    expected = image.resize((width, 256), FILTERS["bilinear"]).crop((left, 16, left + 224, 240))
    result = mortar.preprocess(image, "imagenet")
    np.testing.assert_allclose(result.tensor, normalised(expected), atol=2e-6)
    assert (result.tensor.dtype, result.left, result.top) == (np.float32, -left, -16)


@pytest.mark.parametrize("turned", [False, True])
def test_a_letterbox_maps_back_to_the_photo(turned):
    pixels = np.zeros((600, 1000, 3), np.uint8)
    pixels[100:250, 300:700] = 255
    box = [300, 100, 700, 250]
    if turned:
        pixels, box = pixels.transpose(1, 0, 2), [100, 300, 250, 700]
    result = mortar.preprocess(pixels, size=320, fit="letterbox", padding=114, scale=1)
    plane = result.tensor[0, 1]
    rows, columns = np.nonzero(plane > 127)
    found = [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]
    np.testing.assert_allclose(result.to_image(found), [box], atol=1)
    across = plane.T if turned else plane
    assert across[[0, 63, 64, 255, 256, 319], 0].tolist() == [114, 114, 0, 0, 114, 114]


def test_channels_and_layout(photo):
    pixels = np.asarray(photo)
    result = mortar.preprocess(photo, channels="bgr", mean=(1, 2, 3), deviation=2, **AS_BYTES)
    np.testing.assert_array_equal(result.tensor[0], (pixels[..., ::-1] - np.float32([1, 2, 3])) / 2)
    from_bgr = mortar.preprocess(pixels[..., ::-1], "imagenet", bgr=True)
    np.testing.assert_array_equal(from_bgr.tensor, mortar.preprocess(photo, "imagenet").tensor)
    as_bgr = mortar.preprocess(photo, "imagenet", channels="bgr")
    np.testing.assert_array_equal(as_bgr.tensor[:, ::-1], from_bgr.tensor)
    grey = mortar.preprocess(photo, size=28, channels="grey", scale=1).tensor
    np.testing.assert_array_equal(grey, [[photo.convert("L").resize((28, 28), 2)]])


def test_a_file_is_upright_and_transparency_is_white(photo):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    photo.rotate(90, expand=True).save(file, "PNG", exif=exif, compress_level=0)
    file.seek(0)
    np.testing.assert_array_equal(mortar.preprocess(file, **AS_BYTES).tensor[0], photo)
    clear = np.uint8([[[9, 9, 9, 0], [0, 0, 0, 255], [0, 0, 0, 51]]])
    assert mortar.preprocess(clear, scale=1).tensor[0, 0].tolist() == [[255, 0, 204]]


@pytest.mark.parametrize("shape", [(1, 1), (1, 500_000), (500_000, 1)])
@pytest.mark.parametrize("fit", ["stretch", "crop", "letterbox"])
def test_slivers(shape, fit):
    image = np.full(shape, 200, np.uint8)
    tensor = mortar.preprocess(image, size=224, fit=fit, padding=200, scale=1).tensor
    assert tensor.shape == (1, 3, 224, 224) and np.abs(tensor - 200).max() <= 1


STATISTICS = {"image_mean": MEAN, "image_std": DEVIATION}
# Each with the size that the 640 x 427 photo is resized to, the filter, and the part that is kept.
CONFIGS = {
    "no class": ({"size": 64}, (64, 64), 2, (0, 0, 64, 64)),
    "ConvNextFeatureExtractor": ({"size": 56, "crop_pct": 0.875}, (95, 64), 3, (19, 4, 75, 60)),
    "ConvNextImageProcessor": ({"size": {"shortest_edge": 384}}, (384, 384), 3, (0, 0, 384, 384)),
    "CLIPFeatureExtractor": ({"size": 64, "crop_size": 64}, (95, 64), 3, (15, 0, 79, 64)),
    "DeiTImageProcessor": (
        {"size": 64, "crop_size": 56, "resample": 2},
        (64, 64),
        2,
        (4, 4, 60, 60),
    ),
    "DetrImageProcessor": (
        {"size": {"shortest_edge": 80, "longest_edge": 100}, "do_pad": True},
        (100, 67),
        2,
        (0, 0, 100, 67),
    ),
    "ViTImageProcessorFast": ({"size": {"height": 32, "width": 48}}, (48, 32), 2, (0, 0, 48, 32)),
}


def save_config(folder, **keys):
    path = folder / "preprocessor_config.json"
    path.write_text("\ufeff" + json.dumps({**STATISTICS, **keys}), encoding="utf-8")
    return path


@pytest.mark.parametrize("kind", CONFIGS)
def test_a_config_means_what_its_class_does(photo, tmp_path, kind):
    keys, size, resample, kept = CONFIGS[kind]
    path = save_config(tmp_path, **keys, image_processor_type=None if " " in kind else kind)
    expected = normalised(photo.resize(size, resample).crop(kept))
    np.testing.assert_allclose(mortar.preprocess(photo, path).tensor, expected, atol=2e-6)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"image_processor_type": "DonutImageProcessor"}, "for a DonutImageProcessor.*CLIP"),
        ({"size": 64, "do_center_crop": True}, 'add "image_processor_type"'),
        ({"size": 64, "do_pad": True}, 'the step "do_pad"'),
        ({"size": 64, "resample": 0}, '"resample"'),
        ({"size": {"longest_edge": 64}}, "no height and width"),
        ({"size": -1}, '"size" should be a number of pixels'),
        ({"size": 64, "image_std": "1"}, '"image_std" should be a number'),
        ({}, "not an image model's"),
    ],
)
def test_a_config_is_never_applied_in_part(photo, tmp_path, keys, cause):
    with pytest.raises(mortar.Error, match=f"preprocessor_config.json .*{cause}"):
        mortar.preprocess(photo, save_config(tmp_path, **keys))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": (0, 5)}, "positive width and height, got 0x5"),
        ({"size": 2.5}, "whole number"),
        ({"size": 20_000}, "limit of 100000000"),
        ({"fit": "crop"}, "needs a size"),
        ({"fit": "pad"}, "letterbox"),
        ({"deviation": (1, 0, 1)}, "no deviation may be 0"),
        ({"mean": (1, 2)}, "one number or 3"),
        ({"padding": 256}, "0 to 255"),
        ({"preset": "imagenet", "size": 384}, "give resize_to as well"),
        ({"preset": "imagenette"}, 'neither "imagenet"'),
    ],
)
def test_mistakes_are_explained(photo, options, cause):
    with pytest.raises(mortar.Error, match=cause):
        mortar.preprocess(photo, **options)


@pytest.mark.slow
def test_matches_torchvision_and_transformers(source_dir, tmp_path):
    from bench.models.sources import exporting_python

    photo = files("sklearn.datasets.images") / "china.jpg"
    script = source_dir / "tests/python/preprocess_peers.py"
    subprocess.run([exporting_python(), script, photo, tmp_path / "config.json"], check=True)
