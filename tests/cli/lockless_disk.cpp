// Preloaded, it fails every file lock with the error number in LOCKLESS_DISK_ERRNO, as some network disks do.
#include <cerrno>
#include <cstdarg>
#include <cstdlib>

#include <linux/fcntl.h>  // The C library's declares the functions that are replaced here.
#include <sys/syscall.h>
#include <unistd.h>

namespace {

int fail_to_lock() {
  errno = static_cast<int>(std::strtol(secure_getenv("LOCKLESS_DISK_ERRNO"), nullptr, 10));
  return -1;
}

}  // namespace

// Under its own name it would hide struct flock.
int lockless_flock(int descriptor, int operation) asm("flock");
int lockless_flock(int /*descriptor*/, int /*operation*/) { return fail_to_lock(); }

extern "C" int fcntl(int descriptor, int command, ...) {
  if (command == F_SETLK || command == F_SETLKW || command == F_GETLK) return fail_to_lock();
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return static_cast<int>(syscall(SYS_fcntl, descriptor, command, argument));
}

extern "C" [[gnu::alias("fcntl")]] int fcntl64(int descriptor, int command, ...);
