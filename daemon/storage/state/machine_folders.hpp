// Machines that share a home folder each have their own state folder. The first to come has the root itself,
// with whatever an earlier version left there. The others have ROOT/machines/NAME. In each, the file
// `machine.json` says whose it is.
#pragma once

#include "daemon/storage/state/machine_facts.hpp"

namespace freshet::storage {

// $XDG_STATE_HOME/freshet, or ~/.local/state/freshet. Throws Error if there is no home.
Path default_state_root();

// Empty if the machine has none yet. It writes nothing. Throws Error.
std::optional<Path> find_machine_folder(const Path& root, const MachineFacts& machine);

// Gives the machine a folder if it has none. The root exists. Throws Error.
Path claim_machine_folder(const Path& root, const MachineFacts& machine);

// The root for a folder in ROOT/machines, and otherwise the folder itself.
Path state_root_of(const Path& state_folder);

}  // namespace freshet::storage
