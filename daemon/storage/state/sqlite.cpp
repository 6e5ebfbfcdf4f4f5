#include "daemon/storage/state/sqlite.hpp"

#include <cerrno>
#include <thread>

#include <sqlite3.h>

#include "daemon/base/stop_signals.hpp"
#include "daemon/base/text.hpp"
#include "daemon/storage/state/lock_support.hpp"

namespace freshet::storage {
namespace {

using namespace std::chrono_literals;

constexpr auto kLockRetryInterval = 5ms;
constexpr auto kLockProbeDelay = 100ms;  // Most waits are over by then.
constexpr auto kLockTimeout = 30s;
constexpr auto kLockTimeoutWhenStopping = 2s;

// SQLite's busy handler: 0 gives up.
int wait_for_lock(void* database_path, int retries) {
  const auto waited = retries * kLockRetryInterval;
  if (waited >= (is_stop_requested() ? kLockTimeoutWhenStopping : kLockTimeout)) return 0;
  if (waited == kLockProbeDelay && find_lock_error(folder_of(*static_cast<const Path*>(database_path))) != 0)
    return 0;
  std::this_thread::sleep_for(kLockRetryInterval);
  return 1;
}

int bind(sqlite3_stmt* statement, int position, const Database::Value& value) {
  const auto* bytes = std::get_if<ByteView>(&value);
  if (bytes == nullptr) return sqlite3_bind_int64(statement, position, std::get<std::int64_t>(value));
  if (bytes->empty()) return sqlite3_bind_zeroblob(statement, position, 0);
  return sqlite3_bind_blob64(statement, position, bytes->data(), bytes->size(), SQLITE_STATIC);
}

// SQLite forgets why a sync failed, and blames a journal that it could not create on its absence. A fault
// that lasts shows again in a file of our own.
int find_cause(int reported, const Path& database) {
  if (reported != 0 && reported != ENOENT) return reported;
  const File probe = File::scratch(folder_of(database));
  probe.write_at(0, Bytes(1));
  probe.sync();
  return EIO;
}

}  // namespace

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Rows::Finalize::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(Path path) : path_(std::move(path)) {
  // Without a descriptor: closing one would drop the locks of this process's other connections.
  mknod(path_.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  sqlite3* opened = nullptr;
  // With a folder in front, no name can be taken for a URI.
  const Path plain = Path(".") / path_;
  const int result =
      sqlite3_open_v2(plain.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  connection_.reset(opened);
  check(result);
  sqlite3_busy_handler(opened, wait_for_lock, &path_);
  // A rollback journal works on network disks too. EXTRA syncs its removal, which is the commit.
  run_script("PRAGMA synchronous = EXTRA");
}

void Database::check(int result) const {
  const std::string& path = path_.native();
  switch (result) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
      return;
    case SQLITE_NOMEM:
      throw std::bad_alloc();
    case SQLITE_BUSY:
      require_locks(folder_of(path_));
      throw Error(fmt::format("another process keeps {} locked; stop it, or name another --state-dir", path));
    case SQLITE_FULL:
      throw_file_error("write", path_, ENOSPC);
    case SQLITE_READONLY:
      throw_file_error("write", path_, EACCES);
    case SQLITE_PERM:
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
      require_locks(folder_of(path_));
      throw_file_error("use", path_, find_cause(sqlite3_system_errno(connection_.get()), path_));
    default:
      throw Error(fmt::format(
          "{} is damaged ({}); remove it, after which seeds get new links and fetches start again", path,
          sqlite3_errmsg(connection_.get())));
  }
}

Database::Rows Database::query(const char* sql, std::initializer_list<Value> values) const {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
  Rows rows(*this, statement);
  int position = 0;
  for (const Value& value : values) check(bind(statement, ++position, value));
  return rows;
}

void Database::run_script(const char* sql) const {
  check(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

bool Database::Rows::next() {
  const int result = sqlite3_step(statement_.get());
  database_.check(result);
  return result == SQLITE_ROW;
}

std::int64_t Database::Rows::number(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

Bytes Database::Rows::bytes(int column) const {
  const auto* first = static_cast<const std::uint8_t*>(sqlite3_column_blob(statement_.get(), column));
  return {first, first + sqlite3_column_bytes(statement_.get(), column)};
}

}  // namespace freshet::storage
