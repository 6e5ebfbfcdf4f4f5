#include "daemon/base/stop_signals.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>

#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/base/file.hpp"

namespace freshet {
namespace {

// timeout(1) signals its child and then the whole group, which is one request and not two.
constexpr std::int64_t kRepeatMilliseconds = 500;

std::atomic<bool> is_deferring_stop = false;
std::atomic<int> stop_event = -1;
std::atomic<int> deferred_signal = 0;
std::atomic<std::int64_t> first_signal_milliseconds = 0;

[[noreturn]] void die_by_signal(int number) {
  std::signal(number, SIG_DFL);
  std::raise(number);
  _exit(128 + number);
}

void handle_stop_signal(int number) {
  if (!is_deferring_stop) die_by_signal(number);
  const int saved_errno = errno;
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t milliseconds = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (std::int64_t first = 0; first_signal_milliseconds.compare_exchange_strong(first, milliseconds)) {
    deferred_signal = number;
    eventfd_write(stop_event, 1);
  } else if (milliseconds - first > kRepeatMilliseconds) {
    die_by_signal(number);
  }
  errno = saved_errno;
}

// A parent may have left them ignored or blocked.
void install_stop_handler() {
  struct sigaction action{};
  action.sa_handler = handle_stop_signal;
  action.sa_flags = SA_RESTART | SA_NODEFER;
  sigset_t both;
  sigemptyset(&both);
  for (const int number : {SIGINT, SIGTERM}) {
    sigaction(number, &action, nullptr);
    sigaddset(&both, number);
  }
  pthread_sigmask(SIG_UNBLOCK, &both, nullptr);
}

}  // namespace

void exit_on_stop_signals() {
  is_deferring_stop = false;
  install_stop_handler();
  if (is_stop_requested()) die_by_signal(deferred_signal);
}

int defer_stop_signals() {
  if (stop_event < 0) stop_event = eventfd(0, EFD_CLOEXEC);
  if (stop_event < 0) throw_file_error("open", "a descriptor for signals", errno);
  is_deferring_stop = true;
  install_stop_handler();
  return stop_event;
}

bool is_stop_requested() { return deferred_signal != 0; }

}  // namespace freshet
