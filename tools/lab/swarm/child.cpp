#include "tools/lab/swarm/child.hpp"

#include <cerrno>
#include <csignal>
#include <thread>

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/base/exec_arrays.hpp"
#include "daemon/base/text.hpp"

namespace freshet::lab {
namespace {

Path temporary_root() {
  const char* folder = secure_getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

std::string read_from(const File& file, std::uint64_t offset) {
  Bytes bytes(static_cast<std::uint64_t>(file.status().st_size) - offset);
  bytes.resize(file.read_at(offset, bytes));
  return std::string(text_of(bytes));
}

}  // namespace

// Output goes to files, not pipes, so a child never blocks on a parent that is busy.
Child::Child(const std::vector<std::string>& arguments, const std::vector<std::string>& variables)
    : out_(File::scratch(temporary_root())), err_(File::scratch(temporary_root())) {
  if (access(arguments.front().c_str(), X_OK) != 0) throw_file_error("run", arguments.front(), errno);
  const std::vector<std::string> environment = environment_with(variables);
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(environment);

  pid_ = fork();
  if (pid_ < 0) throw_file_error("run", arguments.front(), errno);
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(out_.descriptor(), STDOUT_FILENO);
  dup2(err_.descriptor(), STDERR_FILENO);
  execve(argv.front(), argv.data(), envp.data());
  _exit(127);
}

Child::~Child() {
  if (status_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::optional<int> Child::exit_status() {
  int raw_status = 0;
  rusage usage{};
  if (!status_ && wait4(pid_, &raw_status, WNOHANG, &usage) == pid_) {
    status_ = WIFEXITED(raw_status) ? WEXITSTATUS(raw_status) : 128 + WTERMSIG(raw_status);
    peak_memory_bytes_ = static_cast<std::uint64_t>(usage.ru_maxrss) << 10;
  }
  return status_;
}

std::optional<int> Child::wait(Duration stall_timeout) {
  const Instant deadline = Clock::now() + stall_timeout;
  while (!exit_status() && Clock::now() < deadline) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return status_;
}

void Child::signal(int number) {
  if (!exit_status()) kill(pid_, number);
}

std::vector<std::string> Child::take_lines() {
  const std::string text = read_from(out_, taken_bytes_);
  std::vector<std::string> lines;
  std::size_t start = 0;
  for (std::size_t end = text.find('\n'); end != std::string::npos;
       start = end + 1, end = text.find('\n', start)) {
    lines.push_back(text.substr(start, end - start));
  }
  taken_bytes_ += start;
  return lines;
}

std::string Child::standard_error() const { return read_from(err_, 0); }

TemporaryFolder::TemporaryFolder() {
  std::string pattern = temporary_root() / "freshet-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw_file_error("create a folder in", temporary_root(), errno);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string sibling_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

}  // namespace freshet::lab
