// Logs go to stderr through spdlog, which only log.cpp includes. Every line is made printable.
#pragma once

#include "daemon/base/text.hpp"

namespace freshet::log {

enum class Level { kDebug, kInfo, kNotice, kWarning, kSilent };

void set_level(Level least);  // Warnings only, until this is called.
void write(Level level, std::string_view message);

template <class... Parts>
void debug(const Parts&... parts) {
  write(Level::kDebug, concat(parts...));
}

template <class... Parts>
void info(const Parts&... parts) {
  write(Level::kInfo, concat(parts...));
}

// What a daemon's operator wants to read.
template <class... Parts>
void notice(const Parts&... parts) {
  write(Level::kNotice, concat(parts...));
}

template <class... Parts>
void warn(const Parts&... parts) {
  write(Level::kWarning, concat(parts...));
}

}  // namespace freshet::log
