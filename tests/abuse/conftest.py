import pytest
from small_models import identity


@pytest.fixture
def model(tmp_path):
    """Gives back a float tensor of any shape."""
    (tmp_path / "model.onnx").write_bytes(identity("float[]"))
    return tmp_path / "model.onnx"


@pytest.fixture
def classify(assets):
    """The arguments for the OCR run that loads fastest."""
    return ["ocr", "-m", assets / "ocr-v4", "--no-detect", "--no-recognise", "--json"]
