#pragma once

#include "daemon/base/file.hpp"
#include "daemon/base/shell_command.hpp"
#include "daemon/base/text.hpp"

namespace freshet::session {

// The command of --on-complete, for one whole copy. Names reach it only as variables, never as shell text.
struct CompletionHook {
  // Returns what went wrong, or nothing.
  [[nodiscard]] std::string run(const std::function<bool()>& is_stopped) const {
    const std::string failure =
        run_shell_command(command,
                          {"FRESHET_PATH=" + path.native(), "FRESHET_NAME=" + path.filename().native(),
                           "FRESHET_CONTENT_ID=" + to_hex(content_id), fmt::format("FRESHET_BYTES={}", bytes),
                           "FRESHET_CHANNEL=" + channel,
                           release == 0 ? "FRESHET_RELEASE=" : fmt::format("FRESHET_RELEASE={}", release)},
                          is_stopped);
    return failure.empty() ? "" : fmt::format("its --on-complete command {}", failure);
  }

  std::string command;
  Path path;  // Absolute, so it cannot be taken for a flag.
  Digest content_id{};
  std::uint64_t bytes = 0;
  std::string channel;  // These two for a release.
  std::uint64_t release = 0;
};

}  // namespace freshet::session
