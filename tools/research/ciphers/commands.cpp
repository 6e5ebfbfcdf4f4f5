#include "tools/research/ciphers/commands.hpp"

#include "gpu/gpu_backend.hpp"
#include "tools/research/ciphers/sealed_file.hpp"

namespace freshet::crypt {
namespace {

constexpr std::size_t kMaxKeyFileBytes = std::size_t{1} << 16;
// A core does less DES than this in under a second; a GPU takes 0.2 s or more to start.
constexpr std::uintmax_t kMinDesBytesForGpu = std::uintmax_t{16} << 20;

// Under `auto`, a GPU is started only for work that repays the wait.
BackendOptions with_gpu_if(bool repays, BackendOptions backend) {
  if (backend.kind == BackendKind::kAuto && !repays) backend.kind = BackendKind::kCpu;
  return backend;
}

std::unique_ptr<ExtendedBackend> cpu_unless_gpu_is_named(const BackendOptions& backend) {
  if (backend.kind == BackendKind::kGpu) return gpu::open_gpu(backend);
  return std::make_unique<CpuBackend>();
}

// One core's AES keeps up with reading and writing files; its DES does not.
bool repays_gpu(const Cipher& cipher, const std::string& input) {
  std::error_code unknown;  // Then the size is the largest there is.
  return cipher.kind.algorithm == Algorithm::kDes && !cipher.is_serial() &&
         std::filesystem::file_size(input, unknown) >= kMinDesBytesForGpu;
}

RsaKey read_key(const std::string& key_file, const Files& files) {
  if (key_file == "-" && files.input == "-") {
    throw Error("the key and IN cannot both be standard input; name a file for one");
  }
  if (std::error_code absent; std::filesystem::equivalent(key_file, files.output, absent)) {
    throw Error(fmt::format("{} is the key; choose another path for OUT", files.output));
  }
  lab::InputStream input(key_file);
  Bytes encoded(kMaxKeyFileBytes);
  encoded.resize(input.read(encoded));
  return RsaKey::parse(encoded, input.path().native());
}

void check_new_key_files(const std::string& private_file, const std::string& public_file) {
  for (const std::string& name : {private_file, public_file}) {
    if (name != "-" && is_present(name)) {
      throw Error(
          fmt::format("{} exists already, and keys are never overwritten; choose another path", name));
    }
  }
  const Path first = private_file;
  const Path second = public_file;
  std::error_code absent;
  if (first.filename() == second.filename() &&
      std::filesystem::equivalent(folder_of(first), folder_of(second), absent)) {
    throw Error("PRIVATE and PUBLIC are the same file; name two");
  }
}

}  // namespace

void run_cipher(const Cipher& cipher, Padding padding, const Files& files, const BackendOptions& backend) {
  lab::InputStream input(files.input);
  lab::OutputStream output(files.output);
  transform_file(cipher, padding, choose_device(with_gpu_if(repays_gpu(cipher, files.input), backend)), input,
                 output);
  output.commit();
}

void run_keygen(std::size_t bits, const std::string& private_file, const std::string& public_file,
                const BackendOptions& backend) {
  check_new_key_files(private_file, public_file);
  lab::OutputStream private_output(private_file, 0600);
  lab::OutputStream public_output(public_file);
  Rng rng = Rng::from_entropy();
  const RsaKey key = RsaKey::generate(*cpu_unless_gpu_is_named(backend), bits, rng);
  private_output.write(key.private_pem());
  public_output.write(key.public_pem());
  private_output.commit(IfExists::kKeep);
  public_output.commit(IfExists::kKeep);
}

void run_seal(const std::string& key_file, const Files& files, const BackendOptions& backend) {
  const RsaKey recipient = read_key(key_file, files);
  lab::InputStream input(files.input);
  lab::OutputStream output(files.output);
  Rng rng = Rng::from_entropy();
  seal(*cpu_unless_gpu_is_named(backend), recipient, rng, input, output);
  output.commit();
}

void run_unseal(const std::string& key_file, const Files& files, const BackendOptions& backend) {
  const RsaKey key = read_key(key_file, files);
  if (!key.is_private()) throw Error(fmt::format("{} is a public key; give the private one", key_file));
  lab::InputStream input(files.input);
  lab::OutputStream output(files.output, 0600);
  unseal(*cpu_unless_gpu_is_named(backend), key, input, output);
  output.commit();
}

}  // namespace freshet::crypt
