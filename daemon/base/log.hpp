// Logs go to stderr through spdlog, which only log.cpp includes. Every line is made printable.
#pragma once

#include "daemon/base/text.hpp"

namespace freshet::log {

enum class Level { kDebug, kInfo, kNotice, kWarning, kSilent };

void set_level(Level least);  // Warnings only, until this is called.
void write(Level level, std::string_view message);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kDebug, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kInfo, fmt::format(format, std::forward<Args>(args)...));
}

// What a daemon's operator wants to read.
template <class... Args>
void notice(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kNotice, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace freshet::log
