#pragma once

// Python only notes a SIGINT, and acts on it when the main thread next runs Python code. This
// passes the signal on to C++ work in the meantime.

#include <stop_token>

namespace mortar::python {

/// A token that the next SIGINT stops. For the main thread only.
std::stop_token ctrl_c_token();

/// For a forked child, which lacks the thread that listens.
void forget_ctrl_c_listener() noexcept;

}  // namespace mortar::python
