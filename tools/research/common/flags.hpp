#pragma once

#include "daemon/base/log.hpp"
#include "tools/common/command_line.hpp"

namespace freshet::lab {

// Gives the command --backend, --gpu and --gpu-memory, and runs it with their values.
inline void run_on_backend(CLI::App& command, std::function<void(const BackendOptions&)> run) {
  const auto flags = std::make_shared<tools::PeerOptions>();
  flags->backend.warn = [](const std::string& message) { log::warn("{}", message); };
  add_setting_flags(command, *flags, {tools::Setting::Scope::kBackend});
  command.callback([flags, run = std::move(run)] { run(flags->backend); });
}

}  // namespace freshet::lab
