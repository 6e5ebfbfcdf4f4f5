// How the hub names things.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace freshet::hub {

// One revision of a model, a data set or a space. What exists has passed its checks.
struct Revision {
  // `kind` is "models", "datasets" or "spaces". Empty if a part is not what the hub allows.
  static std::optional<Revision> make(std::string kind, std::string repository, std::string name);
  // hf://[datasets/]OWNER/NAME[@REVISION]. Throws Error.
  static Revision parse(std::string_view text);

  [[nodiscard]] Revision at(std::string other_name) const {
    return {kind, repository, std::move(other_name)};
  }
  // These follow the origin's address.
  [[nodiscard]] std::string api_path(std::string_view route) const;
  [[nodiscard]] std::string file_path(std::string_view file) const;
  [[nodiscard]] std::string cache_folder() const;  // "models--OWNER--NAME".
  [[nodiscard]] std::string short_name() const { return repository.substr(repository.find('/') + 1); }

  std::string kind;
  std::string repository;  // OWNER/NAME, or a name alone.
  std::string name;        // A branch, a tag or a commit.

  friend bool operator==(const Revision&, const Revision&) = default;
};

bool looks_like_hub_name(std::string_view text);
bool looks_like_url(std::string_view text);
std::string file_name_in(std::string_view url);  // It may not be a plain name.

// 40 or 64 small hex digits: a commit, or the hash of a file.
bool is_object_id(std::string_view text);
// Plain names joined by slashes, which cannot lead out of a folder.
bool is_relative_path(std::string_view path);

// What a client asks the mirror for.
struct Route {
  enum class Kind { kInfo, kTree, kFile };

  // Empty for any other target.
  static std::optional<Route> parse(std::string_view target);

  Kind kind;
  Revision revision;
  std::string path;  // Of the file or folder. Empty for the top.
  bool is_recursive = false;
};

}  // namespace freshet::hub
