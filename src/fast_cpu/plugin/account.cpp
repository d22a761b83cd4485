#include "fast_cpu/plugin/account.hpp"

#include <string_view>

namespace mortar::fast_cpu {

namespace {

thread_local const Listener* current_listener = nullptr;

}  // namespace

Account::Account(Runtime runtime, Log log, const Settings& settings)
    : ort_(runtime), log_(log), settings_(settings) {
  if (settings.precision != Precision::exact && why_precision_is_idle(settings) != nullptr) {
    log_.write(ORT_LOGGING_LEVEL_WARNING, "runs " + describe(tally_precision()));
  }
  tell();  // a model with no nodes is never offered
}

void Account::offered(const OrtGraph* graph, const Partition& partition) {
  const bool logs = log_.shows(ORT_LOGGING_LEVEL_INFO);
  if (current_listener == nullptr && !logs) return;
  left_.clear();
  const auto nodes = ort_.nodes_of(graph);
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    const std::string& reason = partition.reasons[at];
    if (!reason.empty()) count_left(nodes[at], reason, false);
    if (const auto [size, precision] = partition.work[at]; size > 0) {
      work_[identity_of(nodes[at])] = {size, reason.empty() ? precision : Precision::exact};
    }
  }
  tell();
  if (!logs) return;
  if (settings_.precision != Precision::exact) {
    log_.write(ORT_LOGGING_LEVEL_INFO, describe(tally_precision()));
  }
  for (const auto& [why, counts] : left_) {
    std::string line;
    for (const auto& [op, count] : counts)
      line += (line.empty() ? "leaves " : ", ") + std::to_string(count) + ' ' + op;
    log_.write(ORT_LOGGING_LEVEL_INFO, line + ": " + why.first);
  }
}

void Account::compiled(const OrtGraph* const* parts, std::size_t count) {
  if (current_listener == nullptr) return;
  for (std::size_t at = 0; at < count; ++at) {
    Counts& counts = parts_.emplace_back();
    for (const OrtNode* node : ort_.nodes_of(parts[at])) ++counts[operator_of(node)];
  }
  tell();
}

void Account::count_left(const OrtNode* node, const std::string& reason, bool in_body) {
  const auto* owner_name = ort_.get<const char*>(ort_->Node_GetEpName, node);
  const std::string owner = owner_name != nullptr ? owner_name : "";
  if (owner == provider_name) return;  // it stands for a part

  const std::string op = operator_of(node);
  const std::string*& earlier = earlier_reasons_[identity_of(node)];
  // A body is offered before its model, so its nodes have their reasons already.
  if (owner.empty() && (!in_body || earlier == nullptr))
    earlier = &*reason_texts_.insert(reason).first;
  ++left_[{earlier != nullptr ? *earlier : owner + " has taken it", earlier != nullptr}][op];

  std::vector<const OrtGraph*> bodies(ort_.get<std::size_t>(ort_->Node_GetNumSubgraphs, node));
  if (bodies.empty()) return;
  ort_.check(ort_->Node_GetSubgraphs(node, bodies.data(), bodies.size(), nullptr));
  const std::string inside =
      "it is inside " + op + ", whose body fast-cpu takes from ONNX Runtime 1.25 on";
  for (const OrtGraph* body : bodies) {
    for (const OrtNode* inner : ort_.nodes_of(body)) count_left(inner, inside, true);
  }
}

std::string Account::operator_of(const OrtNode* node) const {
  const std::string domain = ort_.get<const char*>(ort_->Node_GetDomain, node);
  const auto* type = ort_.get<const char*>(ort_->Node_GetOperatorType, node);
  return domain.empty() || domain == "ai.onnx" ? type : domain + "::" + type;
}

/// The same from one offer to the next. A node's number is unique only within its graph.
std::size_t Account::identity_of(const OrtNode* node) const {
  auto identity = ort_.get<std::size_t>(ort_->Node_GetId, node);
  for (const OrtValueInfo* output :
       ort_.list<OrtValueInfo>(ort_->Node_GetNumOutputs, ort_->Node_GetOutputs, node)) {
    if (output == nullptr) continue;
    identity +=
        std::hash<std::string_view>()(ort_.get<const char*>(ort_->GetValueInfoName, output));
  }
  return identity;
}

PrecisionTally Account::tally_precision() const {
  PrecisionTally tally{name_of(settings_.precision), 0, 0, why_precision_is_idle(settings_)};
  double total = 0;
  for (const auto& [node, work] : work_) total += work.multiply_adds;
  for (const auto& [node, work] : work_) {
    if (work.precision == Precision::exact) continue;
    (work.precision == Precision::bf16 ? tally.bf16 : tally.int8) += work.multiply_adds / total;
  }
  if (tally.why_exact == nullptr && tally.bf16 + tally.int8 == 0) {
    tally.why_exact =
        "no float32 layer of this model is both large enough to gain and safe to round";
  }
  return tally;
}

void Account::tell() const {
  if (current_listener == nullptr) return;
  std::vector<Tally> tallies;
  for (std::size_t part = 0; part < parts_.size(); ++part) {
    for (const auto& [op, count] : parts_[part])
      tallies.push_back({op.c_str(), count, nullptr, part, true});
  }
  for (const auto& [why, counts] : left_) {
    for (const auto& [op, count] : counts)
      tallies.push_back({op.c_str(), count, why.first.c_str(), 0, why.second});
  }
  current_listener->hear(current_listener->context, tallies.data(), tallies.size());
  if (settings_.precision != Precision::exact && current_listener->hear_precision != nullptr) {
    current_listener->hear_precision(current_listener->context, tally_precision());
  }
}

extern "C" [[gnu::visibility("default")]] const Listener* MortarFastCpuListen(
    const Listener* listener) {
  return std::exchange(current_listener, listener);
}

}  // namespace mortar::fast_cpu
