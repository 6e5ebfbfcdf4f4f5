// Profiles as TOML, in version 1 of the format that docs/simulate.md describes.
#pragma once

#include "tools/lab/sim/profile.hpp"

namespace freshet::lab {

// Those of config/profiles, which the build embeds.
std::vector<std::string> shipped_profiles();

// A name with a slash or a dot is a path, and any other is that of a shipped profile.
bool is_profile_path(std::string_view name);

// These throw Error, with the line of a mistake.
Profile load_profile(const std::string& name);
Profile parse_profile(std::string_view text, const std::string& file_name);

std::string profile_text(const Profile& profile);

}  // namespace freshet::lab
