// A fuzz target fails by a sanitizer's report or by any exception that leaves it, as require() throws.
#pragma once

#include <optional>

#include "core/util/bytes.hpp"

namespace freshet::fuzz {

struct Target {
  std::string_view name;
  void (*run)(ByteView input);
  std::vector<Bytes> (*starting_inputs)();
};

extern const Target kLink;
extern const Target kAddress;
extern const Target kUnits;
extern const Target kManifest;
extern const Target kFileTable;
extern const Target kMerkle;
extern const Target kRelease;
extern const Target kFilter;
extern const Target kHello;
extern const Target kControl;
extern const Target kRecord;
extern const Target kEngine;
extern const Target kDiscovery;
extern const Target kGroupDatagrams;
extern const Target kGroupReports;
extern const Target kDecompress;
extern const Target kLab;
extern const Target kHubRequest;
extern const Target kHubListing;
extern const Target kFleet;

inline std::vector<Bytes> as_inputs(std::initializer_list<std::string> texts) {
  std::vector<Bytes> inputs;
  for (const std::string& text : texts) inputs.emplace_back(text.begin(), text.end());
  return inputs;
}

// Empty if `parse` throws the one exception that it may.
template <class Refusal, class Parse>
auto unless_refused(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

}  // namespace freshet::fuzz
