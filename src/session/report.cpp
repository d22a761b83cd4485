#include <mortar/report.hpp>

#include <ostream>
#include <sstream>
#include <utility>

#include "fast_cpu/listener.hpp"
#include "support/text.hpp"

namespace mortar {

std::string_view to_string(Fallback::Stage stage) noexcept {
  switch (stage) {
    case Fallback::Stage::unsupported_here: return "unsupported here";
    case Fallback::Stage::not_in_build: return "not in this build";
    case Fallback::Stage::registration: return "registration";
    case Fallback::Stage::model_load: return "model load";
    case Fallback::Stage::verification: break;
  }
  return "verification";
}

std::string to_string(const Fallback& fallback) {
  return detail::concat("skipped ", fallback.provider, " (", fallback.stage,
                        "): ", fallback.reason);
}

std::string to_string(const PrecisionUse& use) {
  return fast_cpu::describe({use.requested.c_str(), use.bf16, use.int8,
                             use.why_exact.empty() ? nullptr : use.why_exact.c_str()});
}

std::string to_string(const Report& report) {
  std::ostringstream text;
  text << report.runtime;
  const char* separator = ": ";
  for (const auto& [name, nodes] : report.providers) {
    text << std::exchange(separator, ", ") << name;
    if (nodes) text << " (" << *nodes << (*nodes == 1 ? " node)" : " nodes)");
  }
  if (report.precision) text << '\n' << to_string(*report.precision);
  for (const Fallback& fallback : report.fallbacks) text << '\n' << fallback;
  if (!report.why_not_fast_cpu.empty())
    text << "\nfast-cpu is not in use: " << report.why_not_fast_cpu;
  if (report.verified_error) text << "\nverified against the CPU to " << *report.verified_error;
  return text.str();
}

std::ostream& operator<<(std::ostream& stream, const Fallback& fallback) {
  return stream << to_string(fallback);
}
std::ostream& operator<<(std::ostream& stream, const Report& report) {
  return stream << to_string(report);
}

}  // namespace mortar
