#include "tests/support/trees.hpp"

#include <fstream>

#include <sys/stat.h>

#include "core/digest/sha256.hpp"
#include "core/util/random.hpp"

namespace freshet::test {
namespace {

namespace fs = std::filesystem;

std::string describe(const fs::path& path) {
  const fs::file_status status = fs::symlink_status(path);
  if (fs::is_symlink(status)) return "link to " + fs::read_symlink(path).native();
  const std::string mode = std::to_string(static_cast<unsigned>(status.permissions()));
  if (fs::is_directory(status)) return "folder " + mode;
  if (!fs::is_regular_file(status)) return "special";
  std::string content(fs::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(content.data(), std::ssize(content));
  return "file " + mode + " " + to_hex(sha256(bytes_of(content)));
}

}  // namespace

void put_file(const fs::path& path, ByteView content) {
  std::ofstream(path, std::ios::binary) << text_of(content);
  fs::permissions(path, fs::perms{0644});
}

void flip_byte(const fs::path& path, std::streamoff offset) {
  std::fstream file(path, std::ios::binary | std::ios::in | std::ios::out);
  const int byte = file.seekg(offset).get();
  file.seekp(offset).put(static_cast<char>(~byte));
}

void make_tree(const fs::path& root, std::uint64_t seed, std::size_t files, std::size_t largest_bytes) {
  constexpr std::array kNames{"plain",       "with space", "-dash", "line\nend",
                              "caf\xc3\xa9", "\xff\xfe",   "a.b",   "back\\slash"};
  constexpr std::array kModes{0644, 0644, 0755, 0600, 0444};
  Rng rng(seed);
  std::vector<fs::path> folders{root};
  fs::create_directories(root / "empty folder");
  for (std::size_t i = 0; i < files; ++i) {
    const fs::path path =
        folders[rng.below(folders.size())] / (kNames[rng.below(kNames.size())] + std::to_string(i));
    const std::size_t size = i == 0 ? largest_bytes : rng.below((largest_bytes >> rng.below(16)) + 1);
    Bytes content = rng.bytes(size);
    if (i % 5 == 4) std::fill(content.begin() + static_cast<std::ptrdiff_t>(size / 4), content.end(), 0);
    put_file(path, content);
    fs::permissions(path, static_cast<fs::perms>(kModes[rng.below(kModes.size())]));
    if (i % 6 == 1) fs::create_directory(folders.emplace_back(path.native() + ".d"));
    if (i % 7 == 2)
      fs::create_symlink(i % 2 == 0 ? path.filename() : "../../nowhere", path.native() + ".link");
  }
  std::ofstream(root / "empty file").flush();
  fs::create_directory_symlink("..", root / "up");
}

std::map<std::string, std::string> describe_tree(const fs::path& root) {
  std::map<std::string, std::string> found{{"", describe(root)}};
  if (!fs::is_directory(root)) return found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    found[entry.path().lexically_relative(root)] = describe(entry.path());
  }
  return found;
}

std::map<std::string, std::string> describe_times_and_links(const fs::path& root) {
  std::map<std::string, std::string> found = describe_tree(root);
  std::map<ino_t, std::string> first_names;
  for (auto& [name, text] : found) {
    struct stat status{};
    lstat((name.empty() ? root : root / name).c_str(), &status);
    text = std::to_string(status.st_mtim.tv_sec) + "." + std::to_string(status.st_mtim.tv_nsec) + " " +
           first_names.try_emplace(status.st_ino, name).first->second;
  }
  return found;
}

std::uint64_t inode_of(const fs::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) throw std::system_error(errno, std::generic_category(), path);
  return status.st_ino;
}

}  // namespace freshet::test
