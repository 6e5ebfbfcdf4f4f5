// Settings from a TOML file. Every complaint is an Error that names the file and the line.
#pragma once

#include <memory>
#include <vector>

#include "daemon/base/file.hpp"

namespace freshet::tools {

// A key's value, or an item of a list. Each getter throws unless the value is of its type and in its range.
class TomlValue {
 public:
  // The top table. A byte order mark and CRLF are fine.
  static TomlValue load(const Path& path);

  // The same for text that is part of the program.
  static TomlValue parse(std::string_view text, const std::string& file_name);

  // These three are for tables.
  void allow_only(const std::vector<std::string_view>& keys) const;
  [[nodiscard]] std::optional<TomlValue> find(std::string_view key) const;
  [[nodiscard]] TomlValue at(std::string_view key) const;

  // Anything but a list counts as a list of one.
  [[nodiscard]] std::vector<TomlValue> items() const;
  [[nodiscard]] bool is_fraction() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::uint64_t count(std::uint64_t least, std::uint64_t most) const;
  [[nodiscard]] double number(double least, double most) const;

  // A number, or text with a unit such as "5m".
  [[nodiscard]] double seconds(double most) const;

  // Text as it is, a whole number as its digits, and true or false as that word.
  [[nodiscard]] std::string spelling(std::string_view wanted) const;

  // For a function from a spelling to an optional.
  template <class Parser>
  [[nodiscard]] auto parsed(const Parser& parse, std::string_view wanted) const {
    const auto value = parse(spelling(wanted));
    if (!value) refuse(wanted);
    return *value;
  }

  // "<file>:<line>: <key> has a wrong value; make it <wanted>".
  [[noreturn]] void refuse(std::string_view wanted) const;
  // "<file>:<line>: <key>: <complaint>".
  [[noreturn]] void complain(std::string_view complaint) const;

 private:
  struct Place;  // Hides toml++, which is slow to compile.

  explicit TomlValue(Place place);

  std::shared_ptr<const Place> place_;
};

}  // namespace freshet::tools
