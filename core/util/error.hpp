// The three kinds of failure: bad input, a fault of the system, and a bug.
#pragma once

#include <new>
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

// Runs `work`, for which running out of memory is an Error like any other: it ends that work, not the
// process.
template <class Work>
auto within_memory(Work&& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Error("out of memory; free some and try again");
  }
}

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
