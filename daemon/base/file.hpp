#pragma once

#include <filesystem>
#include <optional>

#include <sys/stat.h>

#include "core/util/bytes.hpp"

namespace freshet {

using Path = std::filesystem::path;

// Throws Error: "cannot <action> <path>: <cause>; <remedy>".
[[noreturn]] void throw_file_error(std::string_view action, const Path& path, int error_number);

// An open descriptor. Reads and writes are positioned, so any thread may make them.
class File {
 public:
  File(Path path, int open_flags, mode_t mode = 0);
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  // In `folder`, under no name: it vanishes when closed.
  static File scratch(const Path& folder);

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] struct stat status() const;

  // Fewer bytes than asked for only at the end of the file.
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, MutableBytes out) const;
  void write_at(std::uint64_t offset, ByteView bytes) const;
  void write_at(std::uint64_t offset, std::span<const ByteView> pieces) const;  // End to end; none is empty.
  void sync() const;

  // To the end, from the current position; works on pipes too.
  [[nodiscard]] Bytes read_rest() const;

 private:
  Path path_;
  int descriptor_;
};

// The folder that holds `path`; "." for a bare name.
Path folder_of(const Path& path);

std::optional<Bytes> read_file_if_present(const Path& path);

enum class IfExists { kKeep, kReplace };

// False when `to` exists and is kept. The new name is synced.
bool rename_durably(const Path& from, const Path& to, IfExists if_exists);

// Whole or not at all, readable by its owner alone.
void write_private_file(const Path& path, ByteView bytes, IfExists if_exists);

}  // namespace freshet
