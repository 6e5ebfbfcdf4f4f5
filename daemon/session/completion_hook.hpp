#pragma once

#include "daemon/base/file.hpp"
#include "daemon/base/shell_command.hpp"
#include "daemon/base/text.hpp"

namespace freshet::session {

// The command of --on-complete, for one whole copy. Names reach it only as variables, never as shell text.
struct CompletionHook {
  // Returns what went wrong, or nothing.
  [[nodiscard]] std::string run(const std::function<bool()>& is_stopped) const {
    const std::string failure = run_shell_command(command,
                                                  {{"FRESHET_PATH", path},
                                                   {"FRESHET_NAME", path.filename()},
                                                   {"FRESHET_CONTENT_ID", to_hex(content_id)},
                                                   {"FRESHET_BYTES", fmt::format("{}", bytes)}},
                                                  is_stopped);
    return failure.empty() ? "" : fmt::format("its --on-complete command {}", failure);
  }

  std::string command;
  Path path;  // Absolute, so it cannot be taken for a flag.
  Digest content_id{};
  std::uint64_t bytes = 0;
};

}  // namespace freshet::session
