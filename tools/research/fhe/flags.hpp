#pragma once

#include "tools/research/common/flags.hpp"
#include "tools/research/fhe/commands.hpp"

namespace freshet::lab {

inline void add_fhe(CLI::App& app) {
  constexpr const char* kWarning =
      "This scheme is broken, and is here for study. Protect no real data with it.";
  CLI::App& family =
      *app.add_subcommand("fhe", "Compute on encrypted bits (Gentry-Halevi: broken, here for study)");
  family.require_subcommand(1)->footer(kWarning);
  const auto arguments = std::make_shared<fhe::Arguments>();

  const auto add_path = [](CLI::App& command, const char* name, std::string& path, const char* help) {
    command.add_option(name, path, help)->required()->type_name("");
  };
  const auto add_command = [&](const char* name, const char* help,
                               void (*run)(const fhe::Arguments&)) -> CLI::App& {
    CLI::App& command = *family.add_subcommand(name, help);
    add_path(command, "DIR", arguments->folder, "The folder of the keys");
    run_on_backend(command, [arguments, run](const BackendOptions& backend) {
      arguments->backend = backend;
      run(*arguments);
    });
    return command;
  };
  const auto add_output = [&](CLI::App& command) {
    add_path(command, "OUT", arguments->output, "The new ciphertext, or - for standard output");
  };
  const auto add_input = [&](CLI::App& command, const char* name) {
    add_path(command, name, arguments->input, "A ciphertext, or - for standard input");
  };

  add_command("keygen", "Write public.key, recrypt.key and secret.key", fhe::run_keygen)
      .add_option("--dimension", arguments->dimension, "Use a lattice of this dimension")
      ->required()
      ->check(CLI::IsMember({"512", "2048"}))
      ->option_text("512|2048");

  CLI::App& encrypt = add_command("encrypt", "Encrypt one bit", fhe::run_encrypt);
  encrypt.add_option("BIT", arguments->bit, "The bit to encrypt, 0 or 1")
      ->required()
      ->check(CLI::IsMember({"0", "1"}))
      ->option_text(" ");
  add_output(encrypt);

  for (CLI::App* gate : {&add_command("and", "Compute the AND of two encrypted bits", fhe::run_and),
                         &add_command("xor", "Compute the XOR of two encrypted bits", fhe::run_xor)}) {
    add_input(*gate, "A");
    add_path(*gate, "B", arguments->second_input, "Another ciphertext, or - for standard input");
    add_output(*gate);
  }

  CLI::App& recrypt =
      add_command("recrypt", "Reset a ciphertext's noise, without the secret key", fhe::run_recrypt);
  add_input(recrypt, "IN");
  add_output(recrypt);

  add_input(add_command("decrypt", "Print the bit, which needs secret.key", fhe::run_decrypt), "IN");
}

}  // namespace freshet::lab
