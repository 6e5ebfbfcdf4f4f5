#pragma once

#include "daemon/base/file.hpp"

namespace freshet::store {

// The hidden folder beside a target in which it is fetched. Its name follows from the target's, so two
// fetches meet at its lock, and a later fetch finds what an earlier one left.
class DraftFolder {
 public:
  static constexpr const char* kDepositsName = "deposits";

  // Creates and locks it. Throws Error if another process has it, or the target could not be created.
  explicit DraftFolder(Path target);
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder();  // Removes it, if it is empty.

  static Path path_for(const Path& target);

  [[nodiscard]] const Path& target() const { return target_; }
  [[nodiscard]] const File& folder() const { return folder_; }

  [[nodiscard]] std::optional<std::string> content() const;  // The draft's name.
  [[nodiscard]] bool has_deposits() const { return is_present(folder_.path_of(kDepositsName)); }
  void remove_deposits() const;
  void sync_names() const;  // Those in it, and its own.
  void sync_parent() const;
  void clear() const;
  void remove_if_empty();

 private:
  Path target_;
  File folder_;
  bool is_removed_ = false;
};

}  // namespace freshet::store
