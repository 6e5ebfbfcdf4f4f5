#pragma once

#include "tools/research/ciphers/commands.hpp"
#include "tools/research/common/flags.hpp"

namespace freshet::lab {

// In whichever argument of `crypt` it was put. The shortest key is DES's.
inline bool is_cipher_key(std::string_view command, std::string_view value) {
  return command == "crypt" && value.size() >= 16 &&
         value.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

class CryptFlags {
 public:
  explicit CryptFlags(CLI::App& command) {
    add_cipher_flags(command);
    keygen_ = add_subcommand(command, "keygen", "Make an RSA key pair, as PEM files. Not constant-time");
    keygen_->add_option("--bits", bits_, "Make a key of this many bits (default: 3072)")
        ->check(CLI::IsMember({2048, 3072, 4096}));
    add_path(*keygen_, "PRIVATE", key_file_, "A new file for the private key, which only you can read")
        ->required();
    add_path(*keygen_, "PUBLIC", public_file_, "A new file for the public key")->required();
    seal_ = add_subcommand(command, "seal", "Encrypt a file to an RSA key, so that any change is detected");
    add_sealing_paths(*seal_, "PUBLIC", "The recipient's key");
    unseal_ = add_subcommand(command, "unseal", "Check and decrypt a sealed file");
    add_sealing_paths(*unseal_, "PRIVATE", "The key that it was sealed to");
    command.require_subcommand(0, 1);
  }

  void run(const BackendOptions& backend) const {
    if (keygen_->parsed()) return crypt::run_keygen(bits_, key_file_, public_file_, backend);
    if (seal_->parsed()) return crypt::run_seal(key_file_, files_, backend);
    if (unseal_->parsed()) return crypt::run_unseal(key_file_, files_, backend);
    for (const CLI::Option* option : required_) {
      if (option->count() == 0) throw CLI::RequiredError(option->get_name());
    }
    crypt::run_cipher(cipher(), no_pad_ ? crypt::Padding::kNone : crypt::Padding::kPkcs7, files_, backend);
  }

 private:
  static CLI::Option* add_path(CLI::App& command, const char* name, std::string& path, const char* help) {
    return command.add_option(name, path, help)->type_name("");
  }

  void add_cipher_flags(CLI::App& command) {
    required_ = {command.add_option("--cipher", cipher_name_, "Use this cipher, one of those listed below")
                     ->type_name("NAME"),
                 add_path(command, "IN", files_.input, "A file, or - for standard input"),
                 add_path(command, "OUT", files_.output, "A file, or - for standard output")};
    optional_ = {
        command
            .add_option("--key", key_hex_,
                        "Use this key, which is not a password; - reads it from standard input (default: "
                        "$FRESHET_KEY)")
            ->type_name("HEX"),
        command
            .add_option("--iv", iv_hex_, "Use this IV, one block that is new for each file; ECB needs none")
            ->type_name("HEX"),
        command.add_flag("-d,--decrypt", decrypt_, "Decrypt instead of encrypting"),
        command.add_flag("--no-pad", no_pad_,
                         "Leave out PKCS #7 padding; ECB and CBC then take only whole blocks")};
    command.footer(
        "Ciphers: aes-128-ecb, aes-128-cbc, aes-128-ctr, and the same with 192 and 256;\n"
        "des-ecb, des-cbc (des), des-ede3-ecb (des-ede3), des-ede3-cbc (des3).\n"
        "CBC encryption is serial, and runs on the CPU under any --backend.\n\n"
        "DES and triple DES are broken, and are here for study. None of these modes\n"
        "authenticates: a wrong key or a changed file can decrypt to garbage with no\n"
        "error. To protect a file, use seal.");
  }

  // The backend's flags belong to `crypt`, so they may come before or after the subcommand.
  CLI::App* add_subcommand(CLI::App& command, const char* name, const char* help) const {
    CLI::App* subcommand = command.add_subcommand(name, help)->fallthrough();
    subcommand->footer("Also takes --backend, --gpu and --gpu-memory, as `crypt` does.");
    for (CLI::Option* option : required_) subcommand->excludes(option);
    for (CLI::Option* option : optional_) subcommand->excludes(option);
    return subcommand;
  }

  void add_sealing_paths(CLI::App& command, const char* key_name, const char* key_help) {
    add_path(command, key_name, key_file_, key_help)->required();
    add_path(command, "IN", files_.input, "A file, or - for standard input")->required();
    add_path(command, "OUT", files_.output, "A file, or - for standard output")->required();
  }

  [[nodiscard]] std::string key() const {
    if (key_hex_.empty()) {
      const std::optional<std::string> variable = tools::secret_from_environment("FRESHET_KEY");
      if (!variable) throw CLI::RequiredError("--key");
      return *variable;
    }
    if (key_hex_ != "-") return key_hex_;
    if (files_.input == "-") throw CLI::ValidationError("--key and IN cannot both be standard input");
    std::string text = tools::read_secret_from_stdin("key");
    std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
    return text;
  }

  [[nodiscard]] crypt::Cipher cipher() const {
    const std::string key_hex = key();
    const auto direction = decrypt_ ? crypt::Direction::kDecrypt : crypt::Direction::kEncrypt;
    try {
      return crypt::parse_cipher(cipher_name_, direction, key_hex, iv_hex_);
    } catch (const Error& misuse) {
      throw CLI::ValidationError(misuse.what());
    }
  }

  std::vector<CLI::Option*> required_;  // Both without a subcommand only.
  std::vector<CLI::Option*> optional_;
  CLI::App* keygen_;
  CLI::App* seal_;
  CLI::App* unseal_;

  std::string cipher_name_;
  std::string key_hex_;
  std::string iv_hex_;
  bool decrypt_ = false;
  bool no_pad_ = false;
  crypt::Files files_;
  std::size_t bits_ = 3072;
  std::string key_file_;
  std::string public_file_;
};

inline void add_crypt(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("crypt", "Encrypt a file as `openssl enc` does, or seal it to an RSA key");
  run_on_backend(command, [flags = std::make_shared<CryptFlags>(command)](const BackendOptions& backend) {
    flags->run(backend);
  });
}

}  // namespace freshet::lab
