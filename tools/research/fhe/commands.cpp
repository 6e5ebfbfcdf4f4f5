#include "tools/research/fhe/commands.hpp"

#include "daemon/base/text.hpp"
#include "gpu/errors.hpp"
#include "tools/research/common/streams.hpp"
#include "tools/research/fhe/files.hpp"
#include "tools/research/fhe/keygen.hpp"
#include "tools/research/fhe/machine.hpp"

namespace freshet::fhe {
namespace {

std::unique_ptr<Evaluator> choose_evaluator(const Keys& keys, const BackendOptions& backend) {
  try {
    if (std::unique_ptr<Machine> gpu = choose_machine(backend))
      return make_ntt_evaluator(keys, std::move(gpu));
  } catch (const gpu::GpuFault& fault) {
    if (backend.kind != BackendKind::kAuto) throw;
    if (backend.warn) backend.warn(fmt::format("working on the CPU: {}", fault.what()));
  }
  return make_gmp_evaluator(keys);
}

// The CPU finishes a few products long before a GPU has started.
std::unique_ptr<Evaluator> choose_for_one_gate(const Keys& keys, const BackendOptions& backend) {
  return backend.kind == BackendKind::kAuto ? make_gmp_evaluator(keys) : choose_evaluator(keys, backend);
}

Keys read_public_key(const Arguments& arguments) {
  const KeyFolder folder(arguments.folder);
  if (folder.has_key_at(arguments.output)) {
    throw Error(
        fmt::format("{} is a key, and keys are never overwritten; choose another path", arguments.output));
  }
  return {folder.read_public()};
}

void run_gate(const Arguments& arguments,
              Ciphertext (*gate)(Evaluator&, const Ciphertext&, const Ciphertext&)) {
  if (arguments.input == "-" && arguments.second_input == "-")
    throw Error("A and B cannot both be standard input; name a file for one");
  const Keys keys = read_public_key(arguments);
  const Ciphertext a = read_ciphertext(arguments.input, keys.open);
  const Ciphertext b = read_ciphertext(arguments.second_input, keys.open);
  try {
    write_ciphertext(arguments.output, keys.open, gate(*choose_for_one_gate(keys, arguments.backend), a, b));
  } catch (const TooNoisy&) {
    const std::string& noisier = a.noise_bits >= b.noise_bits ? arguments.input : arguments.second_input;
    const bool both = std::min(a.noise_bits, b.noise_bits) > kMaxNoiseBits - kRecryptedNoiseBits &&
                      arguments.input != arguments.second_input;
    throw Error(
        fmt::format("the result would be too noisy to decrypt; first run `freshet-lab fhe recrypt` on {}",
                    both ? fmt::format("{} and {}", arguments.input, arguments.second_input) : noisier));
  }
}

}  // namespace

void run_keygen(const Arguments& arguments) {
  const KeyFolder folder(arguments.folder);
  // A missing GPU is reported before the folder is made, and before the wait for a lattice.
  if (arguments.backend.kind == BackendKind::kGpu) choose_device(arguments.backend);
  folder.prepare();
  Rng rng = Rng::from_entropy();
  folder.write(generate_keys({arguments.dimension}, rng,
                             [&](const Keys& keys) { return choose_evaluator(keys, arguments.backend); }));
}

void run_encrypt(const Arguments& arguments) {
  const Keys keys = read_public_key(arguments);
  Rng rng = Rng::from_entropy();
  write_ciphertext(arguments.output, keys.open,
                   encrypt_bit(*choose_for_one_gate(keys, arguments.backend), arguments.bit != 0, rng));
}

void run_and(const Arguments& arguments) { run_gate(arguments, and_gate); }
void run_xor(const Arguments& arguments) { run_gate(arguments, xor_gate); }

void run_recrypt(const Arguments& arguments) {
  Keys keys = read_public_key(arguments);
  const Ciphertext noisy = read_ciphertext(arguments.input, keys.open);
  keys.recrypt = KeyFolder(arguments.folder).read_recrypt(keys.open);
  write_ciphertext(arguments.output, keys.open,
                   recrypt_gate(*choose_evaluator(keys, arguments.backend), noisy));
}

void run_decrypt(const Arguments& arguments) {
  Keys keys = read_public_key(arguments);
  const Ciphertext ciphertext = read_ciphertext(arguments.input, keys.open);
  keys.secret = KeyFolder(arguments.folder).read_secret(keys.open);
  const bool bit = choose_for_one_gate(keys, arguments.backend)->decrypt(ciphertext.residue);
  lab::OutputStream("-").write(bytes_of(bit ? "1\n" : "0\n"));
}

}  // namespace freshet::fhe
