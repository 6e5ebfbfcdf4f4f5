#pragma once

#include <memory>
#include <span>

#include "tools/research/fhe/kernels/launch.hpp"

namespace freshet {
struct BackendOptions;
}

namespace freshet::fhe {

// Where kernels run: a lane of a GPU or, in tests, loops on the host. Work is queued in order. Memory is
// uninitialised, and lasts as long as the machine.
class Machine {
 public:
  Machine() = default;
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  virtual ~Machine() = default;

  virtual void* allocate_bytes(std::size_t count) = 0;
  virtual std::span<Word> allocate_pinned(std::size_t words) = 0;  // Host memory that kernels reach too.
  virtual void copy(Word* to, const Word* from, std::size_t words) = 0;
  virtual void launch(Grid grid, const Kernel& kernel) = 0;
  virtual void wait() = 0;

  template <class T>
  T* allocate(std::size_t count) {
    return static_cast<T*>(allocate_bytes(count * sizeof(T)));
  }

  Rows allocate_rows(unsigned count, unsigned words) {
    return {allocate<Word>(std::size_t{count} * words), words, words};
  }
};

// Null for the CPU, as choose_device() decides.
std::unique_ptr<Machine> choose_machine(const BackendOptions& options);

}  // namespace freshet::fhe
