// Known answers. The public ones are not part of the project: they are read from $FRESHET_VECTORS, or
// from ../shared/vectors beside the checkout, and a test that lacks them is skipped.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/util/bytes.hpp"

namespace freshet::test {

struct VectorCase {
  std::map<std::string, std::string> fields;  // Numbers and booleans as JSON writes them.

  [[nodiscard]] const std::string& text(const std::string& key) const { return fields.at(key); }
  [[nodiscard]] Bytes hex(const std::string& key) const { return from_hex(text(key)); }
  [[nodiscard]] unsigned number(const std::string& key) const {
    return static_cast<unsigned>(std::stoul(text(key)));
  }
};

// The cases under `list` in a JSON file; empty when the file is absent.
std::vector<VectorCase> public_vectors(const std::string& file, const std::string& list);
std::vector<VectorCase> own_vectors(const std::string& file, const std::string& list);  // From tests/data.

// The message that a case of parsha256.json describes.
Bytes parsha_message(const VectorCase& vector);

inline constexpr const char* kNoVectors =
    "the public vectors are absent; set FRESHET_VECTORS to their folder";

}  // namespace freshet::test
