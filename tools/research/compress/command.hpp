#pragma once

#include "gpu/backend_choice.hpp"
#include "tools/research/compress/engine.hpp"

namespace freshet::compress {

// Throws Error as choose_device does.
std::unique_ptr<Engine> make_engine(const BackendOptions& backend);

struct CommandOptions {
  std::optional<Codec> codec;  // Without one, the input is decompressed.
  std::string input;
  std::string output;
};

void run_command(const CommandOptions& options, BackendOptions backend);

}  // namespace freshet::compress
