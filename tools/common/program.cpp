#include "tools/common/program.hpp"

#include <csignal>

#include <fcntl.h>
#include <unistd.h>

#include "daemon/base/json_line.hpp"
#include "daemon/base/redact.hpp"
#include "daemon/base/stop_signals.hpp"
#include "daemon/base/text.hpp"
#include "daemon/manifest/link.hpp"

namespace freshet::tools {
namespace {

// Or the first files opened would get their numbers, and be written to. The mode makes any use fail.
void fill_closed_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

// Of "--flag=value", or else the whole.
std::span<char> value_in(std::span<char> argument) {
  const std::string_view text(argument.data(), argument.size());
  const std::size_t equals = text.starts_with("--") ? text.find('=') : std::string_view::npos;
  return equals == std::string_view::npos ? argument : argument.subspan(equals + 1);
}

}  // namespace

Program::Program(std::string name, int argc, char** argv, IsKey is_key) : name_(std::move(name)) {
  exit_on_stop_signals();
  for (int i = 1; i < argc; ++i) {
    const std::span<char> value = value_in({argv[i], arguments_.emplace_back(argv[i]).size()});
    const std::string_view text(value.data(), value.size());
    if (!manifest::holds_link(text) && (is_key == nullptr || !is_key(arguments_.front(), text))) continue;
    secrets_.emplace_back(text);
    std::ranges::fill(value, '*');
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  fill_closed_standard_descriptors();
}

int Program::succeed() const {
  try {
    flush_stdout();
  } catch (const Error& error) {
    return fail(error.what(), kExitFailed);
  }
  flush_stderr();
  return 0;
}

int Program::fail(std::string message, int status) const {
  for (const std::string& secret : secrets_) {
    for (std::size_t at = 0; (at = message.find(secret, at)) != std::string::npos; at += secret.size())
      message.replace(at, secret.size(), secret.size(), '*');
  }
  post_to_stderr(fmt::format("{}: {}\n", name_, printable(redact_links(message))), Importance::kResult);
  if (std::ranges::count(arguments_, "--json") > 0)
    JsonLine("error", {{"message", message}}).post(Importance::kResult);
  try {
    flush_stdout();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report.
  }
  flush_stderr();
  return status;
}

}  // namespace freshet::tools
