// The one secret from which a daemon's channels take their keys and links.
#pragma once

#include "daemon/storage/state/state_folder.hpp"

namespace freshet::storage {

inline Path channel_key_file(const StateFolder& state) { return state.path() / "channel.key"; }

// Empty if there is no such file. Throws Error for one that is damaged, which is never replaced.
std::optional<Digest> load_channel_key(const StateFolder& state);

// Returns the key that is there afterwards.
Digest create_channel_key(const StateFolder& state);

}  // namespace freshet::storage
