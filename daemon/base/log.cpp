#include "daemon/base/log.hpp"

#include <atomic>
#include <mutex>

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include "daemon/base/console.hpp"
#include "daemon/base/redact.hpp"

namespace freshet::log {
namespace {

std::atomic<Level> least_level = Level::kWarning;

// It never waits long for the reader, so the network thread may log.
class QueuedStderrSink final : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    post_to_stderr({line.data(), line.size()}, Importance::kEvent);
  }
  void flush_() override { flush_stderr(); }
};

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("freshet", std::make_shared<QueuedStderrSink>());
    // On a terminal a line replaces the progress bar, which is then drawn again below it.
    made.set_pattern(fmt::format("{}%H:%M:%S.%e %l: %v", isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : ""));
    made.set_level(spdlog::level::debug);
    return made;
  }();
  return instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  if (level == Level::kDebug) return spdlog::level::debug;
  return level == Level::kWarning ? spdlog::level::warn : spdlog::level::info;
}

}  // namespace

void set_level(Level least) { least_level = least; }

void write(Level level, std::string_view message) {
  if (level < least_level) return;
  const std::string line = printable(redact_links(std::string(message)));
  logger().log(to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace freshet::log
