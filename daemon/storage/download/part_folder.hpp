#pragma once

#include "daemon/base/file.hpp"

namespace freshet::storage {

// The hidden folder in which a target is fetched. Its name follows from the target's, so two fetches meet at
// its lock, and a later fetch finds what an earlier one left.
class PartFolder {
 public:
  static constexpr const char* kDepositsName = "deposits";

  enum class Place {
    kBeside,  // The target is created by a rename.
    kInside,  // The target is a folder that exists, and may be a mount point. It is filled.
  };

  // Creates and locks it. Throws Error if another process has it, or the target could not be created.
  explicit PartFolder(Path target, Place place = Place::kBeside);
  PartFolder(const PartFolder&) = delete;
  PartFolder& operator=(const PartFolder&) = delete;
  ~PartFolder();

  static Path path_for(const Path& target, Place place = Place::kBeside);
  static bool is_part_folder_name(std::string_view name);
  static std::optional<Path> find(const Path& target);  // In either place.
  static bool is_locked_at(const Path& folder);         // By any process.

  [[nodiscard]] const Path& target() const { return target_; }
  [[nodiscard]] bool is_inside() const { return place_ == Place::kInside; }
  [[nodiscard]] const File& folder() const { return folder_; }
  [[nodiscard]] bool is_locked() const { return is_locked_; }  // False on a disk that has no locks.

  // It is still where it was made, with our lock in it.
  [[nodiscard]] bool is_intact() const;
  // Makes and locks it again. Throws Error if the folder around it has gone too.
  void restore();

  [[nodiscard]] std::optional<std::string> content() const;  // The partial download's name.
  [[nodiscard]] bool has_deposits() const { return is_present(folder_.path_of(kDepositsName)); }
  void remove_deposits() const;
  void sync_names() const;  // Those in it, and its own.
  void sync_parent() const;
  void clear() const;
  // Unlocks it, and removes it if it is empty.
  void release();
  // The same, for good: only its paths may be asked for afterwards.
  void close();

 private:
  [[nodiscard]] File make_folder() const;
  void lock();
  [[nodiscard]] Error busy() const;

  Path target_;
  Place place_;
  File folder_;
  File parent_;
  std::optional<File> lock_;
  bool is_locked_ = false;
  bool is_left_over_ = false;  // Released, but it could not be removed.
};

// Nothing is there, or only a folder that is empty but for a part folder and `lost+found`.
bool is_vacant(const Path& target);

}  // namespace freshet::storage
