#include "daemon/store/state_folder.hpp"

#include <cerrno>
#include <cstdlib>

#include "core/digest/sha256.hpp"
#include "daemon/base/log.hpp"
#include "daemon/base/proto_bytes.hpp"
#include "proto/state.pb.h"

namespace freshet::store {
namespace {

constexpr std::uint32_t kSeedRecordVersion = 1;

void make_private_folder(const Path& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) return;
  if (path.has_parent_path() && path.parent_path() != path) make_private_folder(path.parent_path());
  if (mkdir(path.c_str(), 0700) == 0) return;
  const int cause = errno == EEXIST ? ENOTDIR : errno;
  if (!std::filesystem::is_directory(path, error)) throw_file_error("create the state folder", path, cause);
}

}  // namespace

// A checksum follows the message, because a flipped bit in the secret would go unnoticed otherwise.
Bytes encode_seed_record(const SeedRecord& record) {
  proto::SeedRecord wire;
  wire.set_version(kSeedRecordVersion);
  wire.set_fingerprint(proto_field(record.fingerprint));
  wire.set_secret(proto_field(record.secret));
  wire.set_header(proto_field(record.manifest.header));
  for (const Bytes& page : record.manifest.pages) wire.add_pages(proto_field(page));
  Bytes bytes = serialize(wire);
  append(bytes, sha256(bytes));
  return bytes;
}

SeedRecord decode_seed_record(ByteView bytes) {
  validate(bytes.size() >= sizeof(Digest), "it is cut short");
  const ByteView body = bytes.first(bytes.size() - sizeof(Digest));
  validate(std::ranges::equal(sha256(body), bytes.last(sizeof(Digest))), "its checksum does not match");
  const auto wire = parse<proto::SeedRecord>(body, "it cannot be read");
  if (wire.version() != kSeedRecordVersion) {
    throw Error("the state folder was written by a newer Freshet; upgrade, or name another with --state-dir");
  }
  SeedRecord record{
      field_bytes(wire.fingerprint()),
      to_array<sizeof(share::Secret)>(bytes_of(wire.secret()), "its secret has the wrong length"),
      {field_bytes(wire.header())}};
  for (const std::string& page : wire.pages()) record.manifest.pages.push_back(field_bytes(page));
  return record;
}

StateFolder::StateFolder(Path path) : path_(std::move(path)) { make_private_folder(path_); }

Path StateFolder::default_path() {
  const char* state_home = secure_getenv("XDG_STATE_HOME");
  if (state_home != nullptr && *state_home == '/') return Path(state_home) / "freshet";
  const char* home = secure_getenv("HOME");
  if (home == nullptr || *home == '\0') throw Error("HOME is not set; name a state folder with --state-dir");
  return Path(home) / ".local/state/freshet";
}

Path StateFolder::seed_file(const Path& source) const {
  std::error_code error;
  const Path resolved = std::filesystem::canonical(source, error);
  if (error) throw_file_error("open", source, error.value());
  return path_ / "seeds" / to_hex(sha256(bytes_of(resolved.native())));
}

std::optional<SeedRecord> StateFolder::load_seed(const Path& source) const {
  const Path file = seed_file(source);
  try {
    if (const std::optional<Bytes> bytes = read_file_if_present(file)) return decode_seed_record(*bytes);
  } catch (const InvalidData& error) {
    log::warn(file.native(), " is damaged (", error.what(),
              "), so the source is hashed again and gets a new link");
  }
  return std::nullopt;
}

void StateFolder::save_seed(const Path& source, const SeedRecord& record) const {
  const Path file = seed_file(source);
  make_private_folder(file.parent_path());
  write_private_file(file, encode_seed_record(record), IfExists::kReplace);
}

}  // namespace freshet::store
