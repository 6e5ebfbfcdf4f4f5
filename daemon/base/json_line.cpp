#include "daemon/base/json_line.hpp"

#include <nlohmann/json.hpp>

#include "core/util/bytes.hpp"
#include "daemon/base/redact.hpp"
#include "daemon/base/text.hpp"

namespace freshet {

using Json = nlohmann::ordered_json;

JsonLine::JsonLine(std::string event, Fields fields) : fields_(std::move(fields)) {
  fields_.emplace(fields_.begin(), "event", std::move(event));
}

std::optional<JsonLine> JsonLine::parse(std::string_view text) {
  const Json object = Json::parse(text, nullptr, false);
  if (!object.is_object()) return std::nullopt;
  JsonLine line;
  for (const auto& [key, value] : object.items()) {
    if (value.is_string()) line.fields_.emplace_back(key, value.get<std::string>());
    if (value.is_number()) line.fields_.emplace_back(key, value.get<double>());
    if (value.is_boolean()) line.fields_.emplace_back(key, value.get<bool>());
  }
  return line;
}

std::string JsonLine::dump() const {
  Json object = Json::object();
  for (const auto& [key, value] : fields_) {
    const auto* text = std::get_if<std::string>(&value);
    object[key] = text != nullptr && key != "link"
                      ? Json(redact_links(*text))
                      : std::visit([](const auto& plain) { return Json(plain); }, value);
  }
  return object.dump(-1, ' ', true, Json::error_handler_t::replace);
}

void JsonLine::print() const { print_line(dump()); }
void JsonLine::post(Importance importance) const { post_line(dump(), importance); }

const JsonLine::Value* JsonLine::find(std::string_view key) const {
  for (const auto& [name, value] : fields_) {
    if (name == key) return &value;
  }
  return nullptr;
}

std::string JsonLine::text(std::string_view key) const {
  const auto* value = std::get_if<std::string>(find(key));
  return value != nullptr ? *value : "";
}

double JsonLine::number(std::string_view key) const {
  if (const auto* count = std::get_if<std::uint64_t>(find(key))) return static_cast<double>(*count);
  const auto* value = std::get_if<double>(find(key));
  return value != nullptr ? *value : 0;
}

void add_name(JsonLine::Fields& fields, const std::string& key, const std::string& name) {
  fields.emplace_back(key, name);
  if (printable(name) != name) fields.emplace_back(key + "_hex", to_hex(bytes_of(name)));
}

}  // namespace freshet
