import pytest
from text_images import Reader


@pytest.fixture
def read(mortar, assets, tmp_path):
    """Reads with the v4 models."""
    return Reader(mortar, assets / "ocr-v4", tmp_path)


@pytest.fixture(params=["v4", "v6"])
def read_each(request, mortar, assets, tmp_path):
    """Reads with each generation of models."""
    return Reader(mortar, assets / f"ocr-{request.param}", tmp_path)
