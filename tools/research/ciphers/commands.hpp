// `freshet-lab crypt` and its subcommands. Each throws Error, and then leaves no file.
#pragma once

#include "tools/research/ciphers/cipher_file.hpp"

namespace freshet::crypt {

struct Files {
  std::string input;
  std::string output;
};

void run_cipher(const Cipher& cipher, Padding padding, const Files& files, const BackendOptions& backend);
void run_keygen(std::size_t bits, const std::string& private_file, const std::string& public_file,
                const BackendOptions& backend);
void run_seal(const std::string& key_file, const Files& files, const BackendOptions& backend);
void run_unseal(const std::string& key_file, const Files& files, const BackendOptions& backend);

}  // namespace freshet::crypt
