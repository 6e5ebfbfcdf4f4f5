#include "daemon/base/console.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include <unistd.h>

#include "core/util/error.hpp"
#include "daemon/base/output_queue.hpp"
#include "daemon/base/text.hpp"

namespace freshet {
namespace {

// Neither queue is destroyed, as its thread may be inside a write when the process ends.
OutputQueue& stdout_queue() {
  static OutputQueue& queue = *new OutputQueue(STDOUT_FILENO, [](std::size_t lines) {
    return fmt::format("{}{}}}\n", R"({"event":"dropped","lines":)", lines);
  });
  return queue;
}

OutputQueue& stderr_queue() {
  static OutputQueue& queue = *new OutputQueue(STDERR_FILENO, [](std::size_t lines) {
    return fmt::format("{} lines were dropped here, because standard error was not being read\n", lines);
  });
  return queue;
}

void check_stdout_write(int error_number) {
  if (error_number == 0) return;
  const std::string cause =
      error_number == EAGAIN ? "it is not being read" : std::generic_category().message(error_number);
  throw Error(
      fmt::format("cannot write to standard output: {}; send it to a file on a disk with room, or to a "
                  "program that reads all of it",
                  cause));
}

}  // namespace

void post_line(std::string_view line, Importance importance) {
  stdout_queue().post(fmt::format("{}\n", line), importance);
}

void post_to_stderr(std::string text, Importance importance) {
  stderr_queue().post(std::move(text), importance);
}

void print_line(std::string_view line) {
  check_stdout_write(stdout_queue().write(fmt::format("{}\n", line)));
}

void print_bytes(std::string bytes) {
  stdout_queue().post(std::move(bytes), Importance::kResult);
  check_stdout_write(stdout_queue().flush());
}

void check_stdout() { check_stdout_write(stdout_queue().result_error()); }

void flush_stdout() {
  check_stdout_write(stdout_queue().flush());
  // The benchmarks print through stdio.
  if (std::fflush(stdout) != 0) check_stdout_write(errno);
  if (std::ferror(stdout) != 0) check_stdout_write(EIO);
  // A network disk reports a failed write only when a descriptor of the file is closed.
  if (const int copy = dup(STDOUT_FILENO); copy >= 0 && close(copy) != 0) check_stdout_write(errno);
}

void flush_stderr() { stderr_queue().flush(); }

}  // namespace freshet
