#include "tools/research/fhe/files.hpp"

#include "core/digest/sha256.hpp"
#include "daemon/base/text.hpp"
#include "tools/research/common/streams.hpp"

namespace freshet::fhe {
namespace {

enum class FileKind : std::uint16_t { kPublicKey, kRecryptKey, kSecretKey, kCiphertext };

constexpr std::array kKeyKinds{FileKind::kPublicKey, FileKind::kRecryptKey, FileKind::kSecretKey};
constexpr std::array kKeyNames{"public.key", "recrypt.key", "secret.key"};
constexpr std::array kKindNames{"a public key", "a recrypt key", "a secret key", "a ciphertext"};
constexpr std::array<char, 6> kFileMagic{'F', 'R', 'S', 'H', 'G', 'H'};
constexpr std::uint16_t kFileVersion = 1;

struct FileHeader {
  std::array<char, 6> magic = kFileMagic;
  std::uint16_t version = kFileVersion;
  FileKind kind;
  std::uint16_t dimension;
  std::uint32_t residue_words;
  double noise_bits;  // Zero in keys.
  Digest key_id;
};
static_assert(sizeof(FileHeader) == 56, "no padding");

struct FileContent {
  FileHeader header;
  Integers residues;
};

template <class Plain>
ByteView raw_bytes(std::span<const Plain> values) {
  return {reinterpret_cast<const std::uint8_t*>(values.data()), values.size_bytes()};
}

const char* name_of(FileKind kind) { return kKindNames[static_cast<std::size_t>(kind)]; }
Path key_path(const Path& folder, FileKind kind) {
  return folder / kKeyNames[static_cast<std::size_t>(kind)];
}
Digest key_id(const Integer& modulus) { return sha256(raw_bytes(words_of(modulus))); }

std::size_t residue_count(FileKind kind, Parameters parameters) {
  if (kind == FileKind::kPublicKey) return 1 + parameters.baby_steps() + kGiantSteps;
  return kind == FileKind::kRecryptKey ? kBlocks * (1 + kHintsPerBlock) : 1;
}

// d is the product of v's values at the n roots, each of about t + log2(n) / 2 bits.
bool is_plausible(const FileHeader& header) {
  const std::uint64_t bits = std::uint64_t{header.residue_words} * 64;
  const std::uint64_t n = header.dimension;
  return header.kind <= FileKind::kCiphertext && Parameters{header.dimension}.is_known() &&
         bits >= n * (kCoefficientBits - 16) && bits <= n * (kCoefficientBits + 16);
}

void write_file(lab::OutputStream& out, FileKind kind, const PublicKey& key,
                std::initializer_list<std::span<const Integer>> parts, double noise_bits = 0) {
  std::vector<std::uint64_t> words(words_of(key.modulus).size());
  const FileHeader header{.kind = kind,
                          .dimension = static_cast<std::uint16_t>(key.parameters.dimension),
                          .residue_words = static_cast<std::uint32_t>(words.size()),
                          .noise_bits = noise_bits,
                          .key_id = key_id(key.modulus)};
  Sha256 checksum;
  const auto put = [&](ByteView bytes) {
    checksum.update(bytes);
    out.write(bytes);
  };
  put(raw_bytes<FileHeader>({&header, 1}));
  for (const std::span<const Integer> part : parts) {
    for (const Integer& residue : part) {
      to_words(residue, words);
      put(raw_bytes<std::uint64_t>(words));
    }
  }
  out.write(checksum.finish());
}

class FileReader {
 public:
  explicit FileReader(const std::string& name) : in_(name) {}

  FileContent read(FileKind kind) {
    FileContent content{read_header()};
    const FileHeader& header = content.header;
    std::vector<std::uint64_t> words(header.residue_words);
    while (content.residues.size() < residue_count(header.kind, {header.dimension})) {
      expect_intact(take(std::span(words)));
      content.residues.push_back(from_words(words));
    }
    Bytes trailer(sizeof(Digest) + 1);
    trailer.resize(in_.read(trailer));
    expect_intact(std::ranges::equal(trailer, checksum_.finish()));
    if (header.kind != kind)
      refuse(fmt::format("is {}; give {} in its place", name_of(header.kind), name_of(kind)));
    return content;
  }

  FileContent read_of_key(FileKind kind, const PublicKey& key) {
    FileContent content = read(kind);
    if (content.header.key_id != key_id(key.modulus)) {
      refuse("belongs to another key; use the key folder that it was made with");
    }
    expect_reduced(content.residues, key.modulus);
    return content;
  }

  void expect_reduced(std::span<const Integer> residues, const Integer& modulus) const {
    for (const Integer& residue : residues) expect_intact(residue < modulus);
  }

  void expect_intact(bool intact) const {
    if (!intact) refuse("is damaged or cut short; copy it again, or make it anew");
  }

 private:
  [[noreturn]] void refuse(const std::string& complaint) const {
    throw InvalidData(fmt::format("{} {}", in_.path().native(), complaint));
  }

  template <class Plain>
  bool take(std::span<Plain> values) {
    const MutableBytes bytes(reinterpret_cast<std::uint8_t*>(values.data()), values.size_bytes());
    const std::size_t count = in_.read(bytes);
    checksum_.update(bytes.first(count));
    return count == bytes.size();
  }

  FileHeader read_header() {
    FileHeader header{.magic = {}};
    const bool whole = take(std::span(&header, 1));
    if (header.magic != kFileMagic)
      refuse("is not a key or a ciphertext; give a file that `freshet-lab fhe` wrote");
    expect_intact(whole);
    if (header.version != kFileVersion) {
      refuse(fmt::format("is damaged or has the unknown format {}; copy it again, or update Freshet",
                         header.version));
    }
    expect_intact(is_plausible(header));
    return header;
  }

  lab::InputStream in_;
  Sha256 checksum_;
};

FileReader open_key(const Path& folder, FileKind kind) {
  const Path path = key_path(folder, kind);
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) {
    throw Error(fmt::format("{} is missing; give a folder that has {}, as `freshet-lab fhe keygen` writes it",
                            path.native(), name_of(kind)));
  }
  return FileReader(path);
}

Integers take_last(Integers& values, std::size_t count) {
  const auto first = values.end() - static_cast<std::ptrdiff_t>(count);
  Integers last(std::make_move_iterator(first), std::make_move_iterator(values.end()));
  values.erase(first, values.end());
  return last;
}

}  // namespace

void KeyFolder::prepare() const {
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error) throw_file_error("create", folder_, error.value());
  for (const FileKind kind : kKeyKinds) {
    if (const Path path = key_path(folder_, kind); is_present(path)) {
      throw Error(fmt::format("{} exists already, and keys are never overwritten; choose another folder",
                              path.native()));
    }
  }
}

// All three are written before any gets its name, so a full disk leaves none.
void KeyFolder::write(const Keys& keys) const {
  const PublicKey& key = keys.open;
  lab::OutputStream secret(key_path(folder_, FileKind::kSecretKey), 0600);
  lab::OutputStream recrypt(key_path(folder_, FileKind::kRecryptKey));
  lab::OutputStream open(key_path(folder_, FileKind::kPublicKey));
  write_file(secret, FileKind::kSecretKey, key, {{&keys.secret.value(), 1}});
  write_file(recrypt, FileKind::kRecryptKey, key, {keys.recrypt.value().bases, keys.recrypt.value().hints});
  write_file(open, FileKind::kPublicKey, key, {{&key.modulus, 1}, key.baby_steps, key.giant_steps});
  for (lab::OutputStream* file : {&secret, &recrypt, &open}) file->commit(IfExists::kKeep);
}

PublicKey KeyFolder::read_public() const {
  FileReader reader = open_key(folder_, FileKind::kPublicKey);
  auto [header, residues] = reader.read(FileKind::kPublicKey);
  PublicKey key{{header.dimension}, residues.front()};
  reader.expect_intact(is_odd(key.modulus) && words_of(key.modulus).size() == header.residue_words &&
                       key_id(key.modulus) == header.key_id);
  reader.expect_reduced(std::span(residues).subspan(1), key.modulus);
  key.giant_steps = take_last(residues, kGiantSteps);
  key.baby_steps = take_last(residues, key.parameters.baby_steps());
  return key;
}

RecryptKey KeyFolder::read_recrypt(const PublicKey& key) const {
  RecryptKey recrypt{
      open_key(folder_, FileKind::kRecryptKey).read_of_key(FileKind::kRecryptKey, key).residues};
  recrypt.hints = take_last(recrypt.bases, std::size_t{kBlocks} * kHintsPerBlock);
  return recrypt;
}

Integer KeyFolder::read_secret(const PublicKey& key) const {
  return open_key(folder_, FileKind::kSecretKey).read_of_key(FileKind::kSecretKey, key).residues.front();
}

bool KeyFolder::has_key_at(const Path& path) const {
  return std::ranges::any_of(kKeyKinds, [&](FileKind kind) {
    std::error_code absent;
    return std::filesystem::equivalent(path, key_path(folder_, kind), absent);
  });
}

Ciphertext read_ciphertext(const std::string& name, const PublicKey& key) {
  FileReader reader(name);
  auto [header, residues] = reader.read_of_key(FileKind::kCiphertext, key);
  reader.expect_intact(header.noise_bits >= kFreshNoiseBits && header.noise_bits <= kMaxNoiseBits);
  return {std::move(residues.front()), header.noise_bits};
}

void write_ciphertext(const std::string& name, const PublicKey& key, const Ciphertext& ciphertext) {
  lab::OutputStream out(name);
  write_file(out, FileKind::kCiphertext, key, {{&ciphertext.residue, 1}}, ciphertext.noise_bits);
  out.commit();
}

}  // namespace freshet::fhe
