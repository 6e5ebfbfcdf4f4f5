#pragma once
#include <cstdlib>
#include <string>
namespace freshet {
inline long tune(const char* name, long otherwise) {
  const char* value = std::getenv((std::string("T_") + name).c_str());
  return value != nullptr ? std::atol(value) : otherwise;
}
}  // namespace freshet
