// Keys and ciphertexts on disk; docs/fhe.md has the format. Readers throw Error for a file that is missing,
// damaged, of another kind or of another key.
#pragma once

#include "daemon/base/file.hpp"
#include "tools/research/fhe/gates.hpp"

namespace freshet::fhe {

class KeyFolder {
 public:
  explicit KeyFolder(Path folder) : folder_(std::move(folder)) {}

  // Creates the folder if need be. Throws Error if it holds a key.
  void prepare() const;
  void write(const Keys& keys) const;  // Never over another.

  [[nodiscard]] PublicKey read_public() const;
  [[nodiscard]] RecryptKey read_recrypt(const PublicKey& key) const;
  [[nodiscard]] Integer read_secret(const PublicKey& key) const;

  [[nodiscard]] bool has_key_at(const Path& path) const;

 private:
  Path folder_;
};

// "-" is standard input or output.
Ciphertext read_ciphertext(const std::string& name, const PublicKey& key);
void write_ciphertext(const std::string& name, const PublicKey& key, const Ciphertext& ciphertext);

}  // namespace freshet::fhe
