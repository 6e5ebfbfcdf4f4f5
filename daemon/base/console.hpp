// Standard output and standard error. Code that must not wait for their reader posts its text, which a thread
// then writes in order. Any thread may call these.
#pragma once

#include <string>

namespace freshet {

// What becomes of posted text while the reader is behind.
enum class Importance {
  kProgress,  // Dropped, as newer figures will follow.
  kEvent,     // Kept up to a bound. Beyond that a line says how many were dropped.
  kResult,    // Always kept, so a process posts only a few. Failing to write one fails the command.
};

void post_line(std::string_view line, Importance importance);  // To stdout.
void post_to_stderr(std::string text, Importance importance);

// A result, to stdout. Waits until it is written, and throws Error if it cannot be.
void print_line(std::string_view line);

// The same, as it is. A stop signal ends the wait.
void print_bytes(std::string bytes);

// Throws Error if a result that was posted to stdout could not be written.
void check_stdout();

// Before exit. These wait for results until a stop signal, and for other text while the reader takes any.
void flush_stdout();  // Throws Error unless every result was written.
void flush_stderr();

}  // namespace freshet
