#pragma once

#include <mortar/runtime.hpp>

namespace mortar::detail {

/// The library's one way into the private parts of its public classes.
struct Access {
  static Environment& environment(const Runtime& runtime) { return *runtime.environment_; }

  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }

  template <class Handle, class State>
  static Handle wrap(State state) {
    return Handle(std::move(state));
  }
};

}  // namespace mortar::detail
