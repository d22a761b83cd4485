#include "session/fast_cpu_account.hpp"

#include <algorithm>
#include <span>

#include "session/state.hpp"

namespace mortar::detail {
namespace {

FastCpuAccount read_account(std::span<const fast_cpu::Tally> tallies) {
  FastCpuAccount account;
  auto& [parts, left] = account.on_offer;
  for (const fast_cpu::Tally& tally : tallies) {
    if (tally.reason == nullptr) {
      parts.resize(std::max(parts.size(), tally.part + 1));
      parts[tally.part][tally.op] = tally.count;
    } else {
      (tally.offered ? left : account.not_offered).push_back({tally.op, tally.count, tally.reason});
    }
  }
  return account;
}

void hear(void* context, const fast_cpu::Tally* tallies, std::size_t count) noexcept {
  auto& account = static_cast<SessionState*>(context)->fast_cpu_account;
  try {
    account = std::make_shared<FastCpuAccount>(read_account({tallies, count}));
  } catch (const std::bad_alloc&) {
    account = nullptr;  // what was heard before is out of date
  }
}

void hear_precision(void* context, const fast_cpu::PrecisionTally& tally) noexcept {
  auto& account = static_cast<SessionState*>(context)->fast_cpu_account;
  try {
    FastCpuAccount whole = account ? *account : FastCpuAccount();
    whole.precision = {tally.requested, tally.bf16, tally.int8,
                       tally.why_exact != nullptr ? tally.why_exact : ""};
    account = std::make_shared<FastCpuAccount>(std::move(whole));
  } catch (const std::bad_alloc&) {
    account = nullptr;
  }
}

}  // namespace

ListenToFastCpu::ListenToFastCpu(SessionState& session)
    : listen_(session.env.plugins.listen_to_fast_cpu), listener_{hear, &session, hear_precision} {
  if (listen_ != nullptr) outer_ = listen_(&listener_);
}

ListenToFastCpu::~ListenToFastCpu() {
  if (listen_ != nullptr) listen_(outer_);
}

}  // namespace mortar::detail
