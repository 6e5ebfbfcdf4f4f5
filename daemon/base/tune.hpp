#pragma once
#include <cstdlib>
#include <string>
namespace freshet {
inline long tune(const char* name, long otherwise) {
  const char* value = std::getenv((std::string("T_") + name).c_str());
  return value != nullptr ? std::atol(value) : otherwise;
}
}  // namespace freshet
#include <chrono>
#include <cstdio>
#define TRACE(...) do { static const bool on_ = freshet::tune("TRACE", 0); if (on_) { char b_[200]; snprintf(b_, 200, __VA_ARGS__); fprintf(stderr, "%.4f %s\n", std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(), b_); } } while (0)
