#include "tools/common/toml_file.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>

// toml++ 3.3 asserts, or assumes, things that broken files make false, and only then reports the error.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

#include "core/util/error.hpp"
#include "daemon/base/text.hpp"
#include "daemon/base/units.hpp"

namespace freshet::tools {
namespace {

constexpr std::size_t kMaxBytes = std::size_t{256} << 10;
// toml++ recurses once for each dot of a key, so their number bounds the stack.
constexpr std::ptrdiff_t kMaxDots = 8192;

std::string read_text(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw_file_error("open", path, errno);
  std::string text(kMaxBytes + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (file.bad()) throw_file_error("read", path, errno);
  text.resize(static_cast<std::size_t>(file.gcount()));
  if (text.size() > kMaxBytes)
    throw Error(fmt::format("{} is over {} KiB; name a shorter TOML file", path.native(), kMaxBytes >> 10));
  if (std::ranges::count(text, '.') > kMaxDots)
    throw Error(fmt::format("{} has over {} dots; name a shorter TOML file", path.native(), kMaxDots));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw Error(fmt::format("{} is in UTF-16; save it as UTF-8", path.native()));
  return text;
}

[[noreturn]] void fail(const std::string& file, const toml::source_region& where, std::string_view message) {
  throw Error(fmt::format("{}:{}: {}", file, where.begin.line, message));
}

}  // namespace

struct TomlValue::Place {
  std::string file;
  std::shared_ptr<const toml::node> node;  // Keeps the whole document alive.
  std::string key;                         // Dotted, from the top.

  [[nodiscard]] std::string key_of(std::string_view name) const {
    return fmt::format("{}{}{}", key, key.empty() ? "" : ".", name);
  }
};

TomlValue::TomlValue(Place place) : place_(std::make_shared<const Place>(std::move(place))) {}

TomlValue TomlValue::load(const Path& path) { return parse(read_text(path), path.native()); }

TomlValue TomlValue::parse(std::string_view text, const std::string& file_name) {
  try {
    return TomlValue({file_name, std::make_shared<const toml::table>(toml::parse(text))});
  } catch (const toml::parse_error& error) {
    fail(file_name, error.source(),
         fmt::format("{}; write valid TOML, with text and units in quotes", error.description()));
  }
}

void TomlValue::allow_only(const std::vector<std::string_view>& keys) const {
  const toml::table* table = place_->node->as_table();
  if (table == nullptr) refuse("a table");
  for (const auto& [key, value] : *table) {
    if (std::ranges::count(keys, key.str()) > 0) continue;
    std::string known;
    for (const std::string_view name : keys) known += fmt::format("{}{}", known.empty() ? "" : ", ", name);
    fail(place_->file, key.source(),
         fmt::format("unknown key {}; use one of {}", place_->key_of(key.str()), known));
  }
}

std::optional<TomlValue> TomlValue::find(std::string_view key) const {
  const toml::table* table = place_->node->as_table();
  if (table == nullptr) refuse("a table");
  const toml::node* found = table->get(key);
  if (found == nullptr) return std::nullopt;
  return TomlValue({place_->file, {place_->node, found}, place_->key_of(key)});
}

TomlValue TomlValue::at(std::string_view key) const {
  if (std::optional<TomlValue> found = find(key)) return *found;
  fail(place_->file, place_->node->source(), fmt::format("{} is missing; add it", place_->key_of(key)));
}

bool TomlValue::is_fraction() const { return place_->node->is_floating_point(); }

std::vector<TomlValue> TomlValue::items() const {
  const toml::array* list = place_->node->as_array();
  if (list == nullptr) return {*this};
  std::vector<TomlValue> values;
  for (const toml::node& item : *list)
    values.push_back(TomlValue({place_->file, {place_->node, &item}, place_->key}));
  return values;
}

std::string TomlValue::text() const {
  const auto* value = place_->node->as_string();
  if (value == nullptr) refuse("text in quotes");
  return value->get();
}

std::uint64_t TomlValue::count(std::uint64_t least, std::uint64_t most) const {
  const auto* value = place_->node->as_integer();
  if (value == nullptr || std::cmp_less(value->get(), least) || std::cmp_greater(value->get(), most))
    refuse(fmt::format("a whole number from {} to {}", least, most));
  return static_cast<std::uint64_t>(value->get());
}

double TomlValue::number(double least, double most) const {
  const std::optional<double> value = place_->node->value<double>();
  if (value && *value >= least && *value <= most) return *value;
  refuse(fmt::format("a number from {:.0f} to {:.0f}", least, most));
}

double TomlValue::seconds(double most) const {
  const std::optional<double> value =
      place_->node->is_string() ? parse_seconds(text()) : place_->node->value<double>();
  if (value && *value >= 0 && *value <= most) return *value;
  refuse(fmt::format("a time from 0 to {:.0f}{}", most, R"( seconds, such as 2, "500ms" or "5m")"));
}

std::string TomlValue::spelling(std::string_view wanted) const {
  if (const auto* whole = place_->node->as_integer()) return fmt::format("{}", whole->get());
  if (const auto* truth = place_->node->as_boolean()) return truth->get() ? "true" : "false";
  if (!place_->node->is_string()) refuse(wanted);
  return text();
}

void TomlValue::refuse(std::string_view wanted) const {
  fail(place_->file, place_->node->source(),
       fmt::format("{} has a wrong value; make it {}", place_->key, wanted));
}

void TomlValue::complain(std::string_view complaint) const {
  fail(place_->file, place_->node->source(), fmt::format("{}: {}", place_->key, complaint));
}

}  // namespace freshet::tools
