#include "daemon/base/shell_command.hpp"

#include <csignal>
#include <system_error>
#include <thread>
#include <vector>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/base/exec_arrays.hpp"
#include "daemon/base/ids.hpp"
#include "daemon/base/text.hpp"

namespace freshet {
namespace {

constexpr Duration kChildPollInterval = std::chrono::milliseconds(10);
constexpr Duration kTimeToTerminate = std::chrono::seconds(2);

// Returns an error number. A service that the command starts must inherit no socket, lock or ignored signal.
int spawn_shell(pid_t& child, const std::string& command, const std::vector<std::string>& environment) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const std::vector<std::string> arguments{"sh", "-c", "--", command};
  const int error = posix_spawn(&child, "/bin/sh", &files, &attributes, pointers_to(arguments).data(),
                                pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

std::string run_shell_command(const std::string& command, const std::vector<std::string>& variables,
                              const std::function<bool()>& is_stopped) {
  std::signal(SIGCHLD, SIG_DFL);  // If our parent left it ignored, the status would be lost.
  pid_t child = 0;
  if (const int error = spawn_shell(child, command, environment_with(variables)))
    return fmt::format("could not be started ({})", std::generic_category().message(error));
  int status = 0;
  Instant kill_at = kNever;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (kill_at == kNever && is_stopped()) {
      kill(-child, SIGTERM);
      kill_at = Clock::now() + kTimeToTerminate;
    }
    if (Clock::now() >= kill_at) kill(-child, SIGKILL);
    std::this_thread::sleep_for(kChildPollInterval);
  }
  if (kill_at != kNever) return "was stopped";
  if (WIFSIGNALED(status)) return fmt::format("was ended by signal {}", WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace freshet
