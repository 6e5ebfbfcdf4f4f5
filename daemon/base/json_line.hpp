// One flat JSON object a line: all that --json prints.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "daemon/base/console.hpp"

namespace freshet {

class JsonLine {
 public:
  using Value = std::variant<std::string, std::uint64_t, double, bool>;
  using Fields = std::vector<std::pair<std::string, Value>>;

  JsonLine() = default;
  explicit JsonLine(std::string event, Fields fields = {});

  // Empty unless the text is an object. Nested values are left out.
  static std::optional<JsonLine> parse(std::string_view text);

  // In ASCII, so that no name can break the line or drive a terminal. Only the key `link` shows a link.
  [[nodiscard]] std::string dump() const;
  // As print_line and post_line.
  void print() const;
  void post(Importance importance) const;

  // Empty or 0 for a key that is absent.
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] double number(std::string_view key) const;

 private:
  [[nodiscard]] const Value* find(std::string_view key) const;

  Fields fields_;
};

// JSON text cannot hold every name, so one that is not plain UTF-8 is given as KEY_hex too.
void add_name(JsonLine::Fields& fields, const std::string& key, const std::string& name);

}  // namespace freshet
