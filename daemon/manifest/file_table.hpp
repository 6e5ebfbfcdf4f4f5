// What a share's stream is made of: one file, or a folder's files end to end.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "daemon/manifest/header.hpp"

namespace freshet::manifest {

inline constexpr std::size_t kMaxNameBytes = 255;
inline constexpr std::size_t kMaxPathBytes = 4095;
inline constexpr std::size_t kMaxFilePageBytes = std::size_t{128} << 10;
inline constexpr std::uint32_t kPermissionBits = 0777;
inline constexpr std::uint32_t kStickyBit = 01000;  // Kept for folders: it protects each user's files there.

enum class EntryKind { kFile, kFolder, kSymlink, kHardLink };

// See mark_of. Each half is a sum modulo 2^64.
using Mark = std::array<std::uint64_t, 2>;

struct Entry {
  std::string path;  // Names, as bytes, joined by '/'. Empty for the root, whose name is in the link.
  EntryKind kind = EntryKind::kFile;
  std::uint32_t mode = 0;
  std::uint64_t size = 0;
  std::string link_target;  // A hard link's is the path of an earlier file, which has the bytes.
  std::optional<std::int64_t> modified_ns;  // Since 1970.
  std::uint64_t offset = 0;                 // In the stream; set by lay_out.
  Mark mark{};                              // Set by publish.

  friend bool operator==(const Entry&, const Entry&) = default;
};

// The root comes first and the rest rise bytewise by path.
using FileTable = std::vector<Entry>;

// One component that cannot lead anywhere else: not empty, "." or "..", and with no '/' or NUL.
bool is_plain_name(std::string_view name);

// Empty if the table has no such path.
std::optional<std::size_t> find_entry(const FileTable& table, std::string_view path);

// The file that a hard link is another name of. Any other entry stands for itself.
const Entry& resolve_hard_link(const FileTable& table, const Entry& entry);

// The path of the folder that holds it.
inline std::string_view parent_path(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

// Sets the offsets and returns the stream's length. A file of `alignment` bytes or more starts at a multiple
// of that, which in version 1 is the size of a block.
std::uint64_t lay_out(FileTable& table, std::size_t alignment = 1);

std::vector<Bytes> encode_file_pages(const FileTable& table);

// Throws InvalidData unless the table fits the header and stays inside its root.
FileTable decode_file_pages(std::span<const ByteView> pages, const Header& header);

}  // namespace freshet::manifest
