// The three kinds of failure: bad input, a fault of the system, and a bug.
#pragma once

#include <stdexcept>

namespace freshet {

// Something that the user can mend. The message is one line: the cause, then the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Bytes from a peer, a link or a stored file break their format.
class InvalidData : public Error {
 public:
  using Error::Error;
};

// Guards an invariant of our own code, in every build type.
inline void require(bool holds, const char* invariant) {
  if (!holds) [[unlikely]] {
    throw std::logic_error(invariant);
  }
}

// Guards a rule that untrusted bytes must keep.
inline void validate(bool holds, const char* complaint) {
  if (!holds) [[unlikely]] {
    throw InvalidData(complaint);
  }
}

}  // namespace freshet
