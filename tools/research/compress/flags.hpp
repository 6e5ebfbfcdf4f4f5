#pragma once

#include "tools/research/common/flags.hpp"
#include "tools/research/compress/command.hpp"

namespace freshet::lab {

inline void add_compress(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("compress", "Compress or decompress a file, on the CPU or the GPU");
  const auto options = std::make_shared<compress::CommandOptions>();
  tools::Choices<compress::Codec> codecs;
  for (const auto& [name, codec] : compress::kCodecs) codecs.emplace_back(name, codec);
  tools::add_choice(command, "--codec", options->codec, codecs, "Compress with this codec");
  const CLI::Option* decompress =
      command.add_flag("-d,--decompress")->description("Decompress; the file names its codec");
  command.add_option("IN", options->input, "A file, or - for standard input")->required()->type_name("");
  command.add_option("OUT", options->output, "A file, or - for standard output")->required()->type_name("");
  run_on_backend(command, [options, decompress](const BackendOptions& backend) {
    if (decompress->count() > 0) {
      options->codec.reset();
    } else if (!options->codec) {
      throw CLI::RequiredError("--codec or -d");
    }
    compress::run_command(*options, backend);
  });
}

}  // namespace freshet::lab
