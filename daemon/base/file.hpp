#pragma once

#include <filesystem>
#include <optional>

#include <sys/stat.h>

#include "core/util/bytes.hpp"
#include "core/util/error.hpp"

namespace freshet {

using Path = std::filesystem::path;

class FileError : public Error {
 public:
  FileError(const std::string& message, int error_number) : Error(message), error_number_(error_number) {}

  // The name was removed, or something else took its place. The disk is not at fault.
  [[nodiscard]] bool means_gone() const;

 private:
  int error_number_;
};

// Throws FileError: "cannot <action> <path>: <cause>; <remedy>".
[[noreturn]] void throw_file_error(std::string_view action, const Path& path, int error_number);

// An open descriptor. Reads and writes are positioned, so any thread may make them.
class File {
 public:
  File(Path path, int open_flags, mode_t mode = 0);
  // Takes over a descriptor. The path is only for messages.
  File(int descriptor, Path path) : path_(std::move(path)), descriptor_(descriptor) {}
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  // For a file that was written: a network disk may report a failed write only now.
  void close();
  [[nodiscard]] File duplicate() const;
  // From now on this descriptor is the other's file, also for threads that are using it.
  void redirect_to(const File& other) const;

  // In `folder`, under no name: it vanishes when closed.
  static File scratch(const Path& folder);

  // Something below this folder, reached through no symlink. Empty, with errno set, if it cannot be opened.
  [[nodiscard]] std::optional<File> try_open_within(const std::string& relative, int open_flags) const;
  [[nodiscard]] File open_within(const std::string& relative, int open_flags) const {
    return open_within(relative, open_flags, path_of(relative));
  }
  [[nodiscard]] File open_within(const std::string& relative, int open_flags, Path shown_as) const;
  [[nodiscard]] Path path_of(const std::string& relative) const {
    return relative.empty() ? path_ : path_ / relative;
  }

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] struct stat status() const;

  // Fewer bytes than asked for only at the end of the file.
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, MutableBytes out) const;
  void write_at(std::uint64_t offset, ByteView bytes) const;
  void write_at(std::uint64_t offset, std::span<const ByteView> pieces) const;  // End to end; none is empty.
  void resize(std::uint64_t size) const;
  [[nodiscard]] bool is_hole(std::uint64_t offset, std::size_t size) const;

  void sync() const;
  void sync_data() const;
  void sync_file_system() const;

  // To the end, from the current position; works on pipes too.
  [[nodiscard]] Bytes read_rest() const;

 private:
  Path path_;
  int descriptor_;
};

// The folder that holds `path`; "." for a bare name.
Path folder_of(const Path& path);

// Absolute, with every symlink followed as far as it exists. As given, if that cannot be found out.
Path real_path(const Path& path);

// By their names alone. A folder is within itself.
bool is_within(const Path& path, const Path& folder);

// Hidden and random, for a file that is still being written.
Path unused_name_in(const Path& folder);

// Even a symlink that leads nowhere.
bool is_present(const Path& path);

// A file system without permission bits is no error: the content still counts. These return false there.
bool set_permissions(const File& folder, const std::string& relative, mode_t mode);
bool set_permissions(const File& file, mode_t mode);

// Of the name itself, if it is a symlink. A disk or an owner that does not allow it is no error either.
void set_modified_time(const File& folder, const std::string& relative, std::int64_t unix_ns);
// Clamped to the years 1678 to 2262.
std::int64_t modified_ns(const struct stat& status);

// Of the name itself. Empty, with errno set, if it cannot be had.
std::optional<struct stat> status_within(const File& folder, const std::string& relative);
inline bool is_same_file(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

std::optional<Bytes> read_file_if_present(const Path& path);

enum class IfExists { kKeep, kReplace };

// -1 with errno EEXIST if the new name is taken.
int rename_without_replacing(int from_folder, const Path& from, const Path& to);

// False when `to` exists and is kept. The new name is synced.
bool rename_durably(const Path& from, const Path& to, IfExists if_exists);

// Whole or not at all, readable by its owner alone.
void write_private_file(const Path& path, ByteView bytes, IfExists if_exists);

}  // namespace freshet
