#include "daemon/storage/state/state_folder.hpp"

#include <cerrno>
#include <mutex>

#include "core/digest/sha256.hpp"
#include "core/util/random.hpp"
#include "daemon/base/log.hpp"
#include "daemon/storage/state/machine_folders.hpp"
#include "daemon/storage/state/sqlite.hpp"

namespace freshet::storage {
namespace {

constexpr std::int64_t kSpareManifests = 32;  // Beside those that a seed, a fetch or a daemon needs.

// Step n takes a database from version n to n + 1.
constexpr std::array kMigrations{R"(
  CREATE TABLE manifests (content_id BLOB NOT NULL UNIQUE, header BLOB NOT NULL);
  CREATE TABLE pages (content_id BLOB NOT NULL, number INTEGER NOT NULL, body BLOB NOT NULL,
                      PRIMARY KEY (content_id, number));
  CREATE TABLE seeds (source BLOB PRIMARY KEY, content_id BLOB NOT NULL, secret BLOB NOT NULL,
                      checksum BLOB NOT NULL, fingerprint BLOB NOT NULL);
  CREATE TABLE fetches (target BLOB PRIMARY KEY, content_id BLOB NOT NULL, draft_name BLOB NOT NULL,
                        blocks BLOB NOT NULL, checksum BLOB NOT NULL);
  PRAGMA user_version = 1;
)",
                                 R"(
  CREATE TABLE shares (number INTEGER PRIMARY KEY AUTOINCREMENT, content_id BLOB NOT NULL, body BLOB NOT NULL,
                       checksum BLOB NOT NULL);
  PRAGMA user_version = 2;
)"};
constexpr std::size_t kFirstVersionWithShares = 2;

void make_private_folder(const Path& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) return;
  if (path.has_parent_path() && path.parent_path() != path) make_private_folder(path.parent_path());
  if (mkdir(path.c_str(), 0700) == 0) return;
  const int cause = errno == EEXIST ? ENOTDIR : errno;
  if (!std::filesystem::is_directory(path, error)) throw_file_error("create the state folder", path, cause);
}

// 0 for a database that is still empty.
std::size_t version_of(const Database& database, const Path& file) {
  Database::Rows version = database.query("PRAGMA user_version");
  version.next();
  const auto number = static_cast<std::size_t>(version.number(0));
  if (number > kMigrations.size()) {
    throw Error(fmt::format("{} was written by a newer Freshet; upgrade, or name another --state-dir",
                            file.native()));
  }
  return number;
}

// SQLite's own lock is polled, so one of many threads could wait for it until it times out.
std::mutex& database_mutex() {
  static std::mutex mutex;
  return mutex;
}

// Calls `use` only if there is something to read.
template <class Use>
auto read_from(const Path& file, Use use) -> decltype(use(std::declval<Database>())) {
  if (!is_present(file)) return {};
  const std::scoped_lock lock(database_mutex());
  const Database database(file);
  database.run_script("BEGIN");
  if (version_of(database, file) == 0) return {};
  return use(database);
}

template <class Change>
void write_to(const Path& file, Change change) {
  const std::scoped_lock lock(database_mutex());
  const Database database(file);
  database.run_script("BEGIN IMMEDIATE");
  for (const char* step : std::span(kMigrations).subspan(version_of(database, file)))
    database.run_script(step);
  change(database);
  database.run_script("COMMIT");
}

// The same however the path is spelled. Its last name need not exist.
Bytes key_of(const Path& path) {
  std::error_code error;
  const std::string resolved = std::filesystem::weakly_canonical(folder_of(path) / path.filename(), error);
  if (error) throw_file_error("open", path, error.value());
  return {resolved.begin(), resolved.end()};
}

std::shared_ptr<manifest::Manifest> select_manifest(const Database& database, const Path& file,
                                                    ByteView content_id) {
  Database::Rows header = database.query("SELECT header FROM manifests WHERE content_id = ?", {content_id});
  if (!header.next()) return nullptr;
  manifest::EncodedManifest encoded{header.bytes(0)};
  Database::Rows pages =
      database.query("SELECT body FROM pages WHERE content_id = ? ORDER BY number", {content_id});
  while (pages.next()) encoded.pages.push_back(pages.bytes(0));
  try {
    if (!std::ranges::equal(sha256(encoded.header), content_id))
      throw manifest::ManifestFault("it has another ID");
    return manifest::Manifest::whole(std::move(encoded));
  } catch (const manifest::ManifestFault&) {
    log::warn("a manifest in {} is damaged, and is ignored", file.native());
    return nullptr;
  }
}

void insert_manifest(const Database& database, const manifest::Manifest& manifest) {
  const ByteView id = manifest.content_id();
  database.run("REPLACE INTO manifests VALUES (?, ?)", {id, manifest.header_bytes()});
  for (std::uint32_t page = 0; page < manifest.pages_held(); ++page) {
    database.run("REPLACE INTO pages VALUES (?, ?, ?)", {id, std::int64_t{page}, manifest.page(page).body});
  }
  // The sweep reads every row, so it is the rarer the more there are.
  Database::Rows is_due = database.query(
      "SELECT (SELECT max(rowid) FROM manifests) % (1 + (SELECT count(*) FROM manifests) / 64) = 0");
  if (is_due.next() && is_due.number(0) == 0) return;
  database.run(R"(DELETE FROM manifests WHERE rowid IN (
                    SELECT rowid FROM manifests
                    WHERE content_id NOT IN (SELECT content_id FROM seeds UNION SELECT content_id FROM fetches
                                             UNION SELECT content_id FROM shares)
                    ORDER BY rowid DESC LIMIT -1 OFFSET ?))",
               {kSpareManifests});
  database.run_script("DELETE FROM pages WHERE content_id NOT IN (SELECT content_id FROM manifests)");
}

void insert_seed(const Database& database, const Path& source, const Digest& fingerprint,
                 const manifest::Secret& secret, const manifest::Manifest& manifest) {
  const Digest& content_id = manifest.content_id();
  database.run("REPLACE INTO seeds VALUES (?, ?, ?, ?, ?)",
               {key_of(source), content_id, secret, sha256_of_parts({content_id, secret}), fingerprint});
  insert_manifest(database, manifest);
}

// SQLite would not notice a flipped bit.
Digest checksum_of(const Checkpoint& checkpoint) {
  return sha256_of_parts(
      {checkpoint.content_id, bytes_of(checkpoint.partial_name), checkpoint.blocks.bitmap()});
}

// Zeros where the length is wrong, which no checksum or fingerprint then matches.
template <class Array>
Array or_zeros(const Bytes& bytes) {
  return bytes.size() == sizeof(Array) ? load_le<Array>(bytes.data()) : Array{};
}

}  // namespace

StateFolder::StateFolder(Path path) : path_(std::move(path)) { make_private_folder(path_); }

Path StateFolder::default_path() {
  const Path root = default_state_root();
  make_private_folder(root);
  return claim_machine_folder(root, MachineFacts::of_this_machine(root));
}

Path StateFolder::secrets_path() const { return state_root_of(path_); }

std::shared_ptr<manifest::Manifest> StateFolder::load_manifest(const Digest& content_id) const {
  return read_from(database_file(), [&](const Database& database) {
    return select_manifest(database, database_file(), content_id);
  });
}

void StateFolder::save_manifest(const manifest::Manifest& whole) const {
  write_to(database_file(), [&](const Database& database) { insert_manifest(database, whole); });
}

std::optional<SeedRecord> StateFolder::load_seed(const Path& source) const {
  return read_from(database_file(), [&](const Database& database) -> std::optional<SeedRecord> {
    const Bytes key = key_of(source);
    Database::Rows row =
        database.query("SELECT content_id, secret, checksum, fingerprint FROM seeds WHERE source = ?", {key});
    if (!row.next()) return std::nullopt;
    const Bytes content_id = row.bytes(0);
    SeedRecord record{or_zeros<Digest>(row.bytes(3)), or_zeros<manifest::Secret>(row.bytes(1)),
                      select_manifest(database, database_file(), content_id)};
    if (record.manifest && or_zeros<Digest>(row.bytes(2)) == sha256_of_parts({content_id, record.secret}))
      return record;
    log::warn("the record of {} is damaged, so it is hashed again and gets a new link", source.native());
    return std::nullopt;
  });
}

void StateFolder::save_seed(const Path& source, const SeedRecord& record) const {
  write_to(database_file(), [&](const Database& database) {
    insert_seed(database, source, record.fingerprint, record.secret, *record.manifest);
  });
}

void StateFolder::keep_manifest_of(const Path& copy, const manifest::Manifest& manifest) const {
  write_to(database_file(), [&](const Database& database) {
    insert_seed(database, copy, {}, secure_random<sizeof(manifest::Secret)>(), manifest);
  });
}

void StateFolder::doubt_seed(const Path& source) const {
  write_to(database_file(), [&](const Database& database) {
    database.run("UPDATE seeds SET fingerprint = x'' WHERE source = ?", {key_of(source)});
  });
}

void StateFolder::set_seed_secret(const Path& source, const manifest::Secret& secret) const {
  write_to(database_file(), [&](const Database& database) {
    const Bytes key = key_of(source);
    Database::Rows row = database.query("SELECT content_id FROM seeds WHERE source = ?", {key});
    if (!row.next()) return;
    database.run("UPDATE seeds SET secret = ?, checksum = ? WHERE source = ?",
                 {secret, sha256_of_parts({row.bytes(0), secret}), key});
  });
}

void StateFolder::forget_seed(const Path& source) const {
  write_to(database_file(), [&](const Database& database) {
    database.run("DELETE FROM seeds WHERE source = ?", {key_of(source)});
  });
}

std::optional<Checkpoint> StateFolder::load_checkpoint(const Path& target) const {
  return read_from(database_file(), [&](const Database& database) -> std::optional<Checkpoint> {
    const Bytes key = key_of(target);
    Database::Rows row = database.query(
        "SELECT content_id, draft_name, blocks, checksum FROM fetches WHERE target = ?", {key});
    if (!row.next()) return std::nullopt;
    Checkpoint checkpoint{or_zeros<Digest>(row.bytes(0)), std::string(text_of(row.bytes(1))),
                          manifest::BlockSet(row.bytes(2))};
    if (or_zeros<Digest>(row.bytes(3)) == checksum_of(checkpoint)) return checkpoint;
    log::warn("the checkpoint of {} is damaged, so its fetch starts again", target.native());
    return std::nullopt;
  });
}

std::vector<Path> StateFolder::checkpointed_targets() const {
  return read_from(database_file(), [](const Database& database) {
    std::vector<Path> targets;
    for (Database::Rows row = database.query("SELECT target FROM fetches ORDER BY target"); row.next();)
      targets.emplace_back(text_of(row.bytes(0)));
    return targets;
  });
}

void StateFolder::save_checkpoint(const Path& target, const Checkpoint& checkpoint) const {
  write_to(database_file(), [&](const Database& database) {
    database.run("REPLACE INTO fetches VALUES (?, ?, ?, ?, ?)",
                 {key_of(target), checkpoint.content_id, bytes_of(checkpoint.partial_name),
                  checkpoint.blocks.bitmap(), checksum_of(checkpoint)});
  });
}

void StateFolder::forget_checkpoint(const Path& target) const {
  if (!is_present(database_file())) return;
  write_to(database_file(), [&](const Database& database) {
    database.run("DELETE FROM fetches WHERE target = ?", {key_of(target)});
  });
}

std::vector<ShareRecord> StateFolder::load_shares() const {
  return read_from(database_file(), [&](const Database& database) {
    std::vector<ShareRecord> shares;
    if (version_of(database, database_file()) < kFirstVersionWithShares) return shares;
    for (Database::Rows row = database.query("SELECT number, content_id, body, checksum FROM shares");
         row.next();) {
      ShareRecord share{static_cast<std::uint64_t>(row.number(0)), or_zeros<Digest>(row.bytes(1)),
                        row.bytes(2)};
      if (or_zeros<Digest>(row.bytes(3)) == sha256_of_parts({share.content_id, share.body})) {
        shares.push_back(std::move(share));
      } else {
        log::warn("the record of share {} is damaged, and is ignored; add it again", share.number);
      }
    }
    return shares;
  });
}

std::uint64_t StateFolder::save_share(const ShareRecord& share) const {
  std::uint64_t number = 0;
  write_to(database_file(), [&](const Database& database) {
    database.run("REPLACE INTO shares VALUES (NULLIF(?, 0), ?, ?, ?)",
                 {static_cast<std::int64_t>(share.number), share.content_id, share.body,
                  sha256_of_parts({share.content_id, share.body})});
    Database::Rows row = database.query("SELECT last_insert_rowid()");
    row.next();
    number = row.number(0);
  });
  return number;
}

void StateFolder::forget_share(std::uint64_t number) const {
  write_to(database_file(), [&](const Database& database) {
    database.run("DELETE FROM shares WHERE number = ?", {static_cast<std::int64_t>(number)});
  });
}

}  // namespace freshet::storage
