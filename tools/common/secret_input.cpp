#include "tools/common/secret_input.hpp"

#include <cerrno>
#include <cstdlib>

#include <unistd.h>

#include "daemon/base/console.hpp"
#include "daemon/base/file.hpp"
#include "daemon/base/text.hpp"
#include "daemon/manifest/link.hpp"
#include "tools/common/usage_error.hpp"

namespace freshet::tools {
namespace {

constexpr std::size_t kMaxSecretBytes = std::size_t{64} << 10;

}  // namespace

std::string read_secret_from_stdin(std::string_view what) {
  const bool is_terminal = isatty(STDIN_FILENO) != 0;
  if (is_terminal) post_to_stderr(fmt::format("Paste the {} and press Enter: ", what), Importance::kEvent);
  std::string text;
  while (!is_terminal || !text.ends_with('\n')) {
    std::array<char, 4096> piece{};
    const ssize_t count = read(STDIN_FILENO, piece.data(), piece.size());
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_file_error("read", "standard input", errno);
    text.append(piece.data(), std::max<ssize_t>(count, 0));
    if (text.size() > kMaxSecretBytes)
      throw Error(fmt::format("standard input is too long for a {}; send only the {}", what, what));
  }
  if (text.empty()) throw Error(fmt::format("standard input is empty; send the {} there", what));
  return text;
}

std::optional<std::string> secret_from_environment(const char* variable) {
  const char* value = secure_getenv(variable);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

std::string argument_or_link(const std::optional<std::string>& argument, std::string_view name) {
  if (argument == "-") return manifest::format_link(manifest::parse_link(read_secret_from_stdin("link")));
  if (argument) return *argument;
  const std::optional<std::string> link = secret_from_environment("FRESHET_LINK");
  if (!link)
    throw UsageError(
        fmt::format("{} is required; give it, or - for a link on standard input, or set FRESHET_LINK", name));
  try {
    return manifest::format_link(manifest::parse_link(*link));
  } catch (const Error& error) {
    throw UsageError(fmt::format("FRESHET_LINK: {}", error.what()));
  }
}

}  // namespace freshet::tools
