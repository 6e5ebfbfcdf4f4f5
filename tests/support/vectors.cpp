#include "tests/support/vectors.hpp"

#include <cstdlib>
#include <fstream>

#include <nlohmann/json.hpp>

namespace freshet::test {
namespace {

std::vector<VectorCase> read_cases(const std::string& path, const std::string& list) {
  std::ifstream file(path);
  if (!file) return {};
  const nlohmann::json document = nlohmann::json::parse(file);
  std::vector<VectorCase> cases;
  for (const nlohmann::json& entry : document.at(list)) {
    VectorCase& next = cases.emplace_back();
    for (const auto& [key, value] : entry.items()) {
      next.fields[key] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  require(!cases.empty(), "a vector file has cases");
  return cases;
}

std::string folder_from(const char* variable, const char* fallback) {
  const char* folder = secure_getenv(variable);
  return folder != nullptr ? folder : fallback;
}

}  // namespace

std::vector<VectorCase> public_vectors(const std::string& file, const std::string& list) {
  return read_cases(folder_from("FRESHET_VECTORS", FRESHET_SOURCE_DIR "/../shared/vectors") + "/" + file,
                    list);
}

std::vector<VectorCase> own_vectors(const std::string& file, const std::string& list) {
  return read_cases(folder_from("FRESHET_TEST_DATA", FRESHET_SOURCE_DIR "/tests/data") + "/" + file, list);
}

Bytes parsha_message(const VectorCase& vector) {
  const bool letters = vector.text("message") == "abcdefgh";
  Bytes message(vector.number("length"));
  for (std::size_t i = 0; i < message.size(); ++i) {
    message[i] = static_cast<std::uint8_t>(letters ? 'a' + i % 8 : i % 251);
  }
  return message;
}

}  // namespace freshet::test
