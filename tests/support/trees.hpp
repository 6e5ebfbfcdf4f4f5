// Made and read with the standard library alone, as an oracle for the store.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/util/bytes.hpp"

namespace freshet::test {

void put_file(const std::filesystem::path& path, ByteView content);  // With mode 644.
void flip_byte(const std::filesystem::path& path, std::streamoff offset);

// Files of every size up to the largest, with odd names and modes, holes, symlinks, and empty files and
// folders.
void make_tree(const std::filesystem::path& root, std::uint64_t seed, std::size_t files,
               std::size_t largest_bytes);

// For each path from the root: its kind, its permissions, and its content's digest or its target.
std::map<std::string, std::string> describe_tree(const std::filesystem::path& root);

// For each path from the root: its modification time, and the first path that names the same file.
std::map<std::string, std::string> describe_times_and_links(const std::filesystem::path& root);

std::uint64_t inode_of(const std::filesystem::path& path);

}  // namespace freshet::test
