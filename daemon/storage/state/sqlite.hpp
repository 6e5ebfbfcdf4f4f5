// As much of SQLite as the state folder needs. Failures are Errors that name the file.
#pragma once

#include <memory>
#include <variant>

#include "daemon/base/file.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace freshet::storage {

// One connection, for one thread. A transaction that is still open when it closes is rolled back.
class Database {
 public:
  using Value = std::variant<std::int64_t, ByteView>;

  class Rows {
   public:
    bool next();
    [[nodiscard]] std::int64_t number(int column) const;
    [[nodiscard]] Bytes bytes(int column) const;

   private:
    friend Database;
    struct Finalize {
      void operator()(sqlite3_stmt* statement) const;
    };

    Rows(const Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}

    const Database& database_;
    std::unique_ptr<sqlite3_stmt, Finalize> statement_;
  };

  // Creates the file, for its owner alone, if need be.
  explicit Database(Path path);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() = default;

  // One statement. The values outlive the rows.
  [[nodiscard]] Rows query(const char* sql, std::initializer_list<Value> values = {}) const;
  void run(const char* sql, std::initializer_list<Value> values) const { query(sql, values).next(); }
  void run_script(const char* sql) const;

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };

  void check(int result) const;

  Path path_;
  std::unique_ptr<sqlite3, Close> connection_;
};

}  // namespace freshet::storage
