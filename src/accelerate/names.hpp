#pragma once

// What the library shares with the rest of Mortar. python/mortar/_hook repeats some of it.

namespace mortar::accelerate {

/// A session's configuration entry. At "0" no provider is added to that session.
constexpr const char* switch_key = "mortar.accelerate";

/// The variable that names the runtime to forward to.
constexpr const char* runtime_variable = "MORTAR_REAL_RUNTIME";

/// The variable that names the file in which `mortar exec` collects what happened. A record is a
/// subject and an outcome, each ended by a NUL.
constexpr const char* journal_variable = "MORTAR_EXEC_JOURNAL";

}  // namespace mortar::accelerate
