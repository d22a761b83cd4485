"""The field numbers in src/model/fields.hpp are those of the onnx package's own descriptors."""

import re

import onnx

STRUCT = re.compile(r"^( *)struct (\w+) \{\s+enum : std::uint32_t \{(.*?)\}", re.M | re.S)


def test_each_field_has_onnxs_name_and_number(source_dir):
    header = (source_dir / "src" / "model" / "fields.hpp").read_text()
    structs = STRUCT.findall(header)
    assert len(structs) == header.count("struct ") > 0
    outer = None
    for is_nested, name, body in structs:
        message = getattr(outer if is_nested else onnx, name)
        outer = outer if is_nested else message
        ours = {field: int(number) for field, number in re.findall(r"(\w+) = (\d+)", body)}
        assert ours == {field: message.DESCRIPTOR.fields_by_name[field].number for field in ours}
