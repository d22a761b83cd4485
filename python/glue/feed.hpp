#pragma once

#include <Python.h>

#include <array>
#include <forward_list>
#include <memory_resource>
#include <vector>

#include <mortar/arguments.hpp>

namespace mortar::python {

/// The inputs of one run. A few plain arrays take no allocation. It holds the Python objects that
/// it points into, since another thread may empty the caller's dict during the run.
class Feed {
 public:
  Feed() = default;
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed() {
    for (PyObject* object : held_) Py_DECREF(object);
  }

  void reserve(std::size_t count) {
    inputs_.reserve(count);
    held_.reserve(2 * count);
  }

  void keep(PyObject* object) {
    held_.push_back(object);
    Py_INCREF(object);
  }

  // An input with an empty name goes by position.
  void add_view(std::string_view name, ElementType type, const std::int64_t* sizes,
                std::size_t rank, const void* data) {
    inputs_.emplace_back(name, views_.emplace_front(type, std::span(sizes, rank), data));
  }
  void add_value(std::string_view name, const Value& value) {
    inputs_.emplace_back(name, values_.emplace_front(value));
  }

  Inputs inputs() const { return std::span<const Input>(inputs_); }

 private:
  std::array<std::byte, 2048> buffer_;
  std::pmr::monotonic_buffer_resource memory_{buffer_.data(), buffer_.size()};
  std::pmr::vector<Input> inputs_{&memory_};
  std::pmr::vector<PyObject*> held_{&memory_};
  std::pmr::forward_list<AnyView> views_{&memory_};
  std::pmr::forward_list<Value> values_{&memory_};
};

}  // namespace mortar::python
