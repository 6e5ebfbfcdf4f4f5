// The names by which people choose among a few values.
#pragma once

#include "core/hash/batch_check.hpp"
#include "daemon/base/text.hpp"
#include "daemon/manifest/header.hpp"
#include "daemon/swarm/config.hpp"
#include "gpu/backend_choice.hpp"

namespace freshet::tools {

template <class Value>
using Choices = std::vector<std::pair<std::string, Value>>;

inline Choices<BackendKind> backend_choices() {
  return {{"auto", BackendKind::kAuto}, {"cpu", BackendKind::kCpu}, {"gpu", BackendKind::kGpu}};
}

inline Choices<swarm::Coding> coding_choices() {
  return {{"adaptive", swarm::Coding::kAdaptive}, {"dense", swarm::Coding::kDense}};
}

inline Choices<VerifyMode> verify_choices() {
  return {{"batch", VerifyMode::kBatch}, {"each", VerifyMode::kEach}};
}

inline Choices<manifest::Generators> generator_choices() {
  return {{"public", manifest::Generators::kPublic}, {"publisher", manifest::Generators::kPublisher}};
}

inline Choices<const Group*> group_choices() {
  Choices<const Group*> choices;
  for (const Group* group : all_groups()) choices.emplace_back(group->name(), group);
  return choices;
}

// "auto|cpu|gpu".
template <class Value>
std::string list_names(const Choices<Value>& choices) {
  std::string listed;
  for (const auto& choice : choices) listed += fmt::format("{}{}", listed.empty() ? "" : "|", choice.first);
  return listed;
}

template <class Value>
std::optional<Value> find_choice(const Choices<Value>& choices, std::string_view name) {
  const auto found = std::ranges::find(choices, name, &Choices<Value>::value_type::first);
  return found == choices.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace freshet::tools
