// Reads each file named, prints one line about it, and saves its tensors as <file>.<n>.npy, so that
// NumPy and onnx can judge Mortar's readers and writer. A file's name starts with its message kind.

#include <iostream>

#include <mortar/error.hpp>
#include <mortar/tensor_io.hpp>

namespace {

mortar::Value load(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  if (name.ends_with(".npy")) return mortar::load_npy(path);
  if (name.starts_with("sequence")) return load_pb(path, mortar::ProtoMessage::sequence);
  if (name.starts_with("optional")) return load_pb(path, mortar::ProtoMessage::optional);
  if (name.starts_with("map")) return load_pb(path, mortar::ProtoMessage::map);
  return mortar::load_pb(path);
}

void save(const mortar::Value& value, const std::string& stem, int& count) {
  if (value.kind() == mortar::ValueKind::tensor) {
    save_npy(stem + '.' + std::to_string(count++) + ".npy", value.tensor());
  } else if (value.kind() == mortar::ValueKind::map) {
    save(value.keys(), stem, count);
    save(value.values(), stem, count);
  } else if (value.kind() == mortar::ValueKind::sequence) {
    for (const mortar::Value& item : value.items()) save(item, stem, count);
  }
}

}  // namespace

int main(int argc, char** argv) {
  for (const char* file : std::span(argv, argc).subspan(1)) {
    try {
      const mortar::Value value = load(file);
      int count = 0;
      save(value, file, count);
      std::cout << describe(value) << '\n';
    } catch (const mortar::Error& error) {
      std::cout << to_string(error.code()) << ": " << error.what() << '\n';
    }
  }
}
