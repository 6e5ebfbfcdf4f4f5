// What a peer says of one share.
#pragma once

#include <array>
#include <cstdint>

namespace freshet::discovery {

// Names a share to those who have its link, and tells others nothing of it.
using Tag = std::array<std::uint8_t, 16>;

// Each says that the sender has the share. proto/discovery.proto has the same numbers.
enum class Kind : std::uint8_t { kQuery = 1, kSeeking = 2, kServing = 3 };

struct Entry {
  Tag tag{};
  Kind kind = Kind::kQuery;

  friend bool operator==(const Entry&, const Entry&) = default;
};

}  // namespace freshet::discovery
