// Moves a finished partial download over a target that exists, one name at a time. Each rename is atomic, so
// a name always leads to a whole file. Names that the share does not have are left alone.
#pragma once

#include "daemon/manifest/file_table.hpp"
#include "daemon/storage/download/part_folder.hpp"

namespace freshet::storage {

// What becomes of a name of the share that holds something else.
enum class Existing {
  kRefuse,
  kReplace,   // The user has asked for that.
  kSetAside,  // Nobody has, so it is kept in a new folder beside the part folder.
};

// Throws Error if a device, or a folder that is not empty, is where the share has something else.
void require_replaceable(const Path& target, const manifest::FileTable& table);

// `name` is the partial download's, and its folders are in their working modes. The result is synced.
void replace_target(const PartFolder& folder, const std::string& name, const manifest::FileTable& table,
                    Existing existing);

}  // namespace freshet::storage
