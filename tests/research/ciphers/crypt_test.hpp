// A folder of its own, and the backend that the test's parameter names. A test for the GPU is skipped
// without one, unless FRESHET_REQUIRE_GPU is set.
#pragma once

#include <cstdlib>
#include <fstream>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/util/random.hpp"
#include "daemon/base/text.hpp"
#include "gpu/backend_choice.hpp"
#include "tools/research/common/streams.hpp"

namespace freshet::crypt {

class CryptTest : public testing::TestWithParam<BackendKind> {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(folder);
    try {
      device = choose_device(options);
    } catch (const Error& absent) {
      ASSERT_EQ(secure_getenv("FRESHET_REQUIRE_GPU"), nullptr) << absent.what();
      GTEST_SKIP() << absent.what();
    }
  }

  void TearDown() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] std::string path(const char* name) const { return folder / name; }
  [[nodiscard]] bool exists(const char* name) const { return is_present(path(name)); }
  [[nodiscard]] Bytes get(const char* name) const { return read_file_if_present(path(name)).value(); }
  [[nodiscard]] std::string text(const char* name) const { return std::string(text_of(get(name))); }

  void put(const char* name, ByteView content) const {
    std::filesystem::remove(path(name));
    std::ofstream(path(name), std::ios::binary) << text_of(content);
  }

  // What `work` writes, given the content to read. It goes to "-", because committing a file waits for the
  // disk.
  Bytes through_streams(ByteView content,
                        const std::function<void(lab::InputStream&, lab::OutputStream&)>& work) const {
    put("in", content);
    lab::InputStream input(path("in"));
    std::filesystem::remove(path("written"));
    const File written(path("written"), O_WRONLY | O_CREAT, 0600);
    const File standard_output(dup(STDOUT_FILENO), "standard output");
    dup2(written.descriptor(), STDOUT_FILENO);
    lab::OutputStream output("-");
    dup2(standard_output.descriptor(), STDOUT_FILENO);
    work(input, output);
    return get("written");
  }

  // In the folder. Returns the exit status, and leaves standard error in the file "errors".
  [[nodiscard]] int shell(const std::string& command) const {
    const std::string line = fmt::format("cd '{}' && ({}) </dev/null 2>errors", folder.native(), command);
    const int status = std::system(line.c_str());  // NOLINT(concurrency-mt-unsafe,bugprone-command-processor)
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  [[nodiscard]] bool has_openssl() const { return shell("openssl version >&2") == 0; }

  // The least memory makes the GPU's pieces 1 MiB, and a batch 4 MiB.
  BackendOptions options{.kind = GetParam(), .memory_bytes = std::size_t{64} << 20};
  std::shared_ptr<gpu::Device> device;
  Path folder = Path(testing::TempDir()) / ("freshet-crypt-" + to_hex(secure_random<8>()));
  Rng rng{1};
};

inline const auto kBothBackends = testing::Values(BackendKind::kCpu, BackendKind::kGpu);

inline std::string backend_name(const testing::TestParamInfo<BackendKind>& info) {
  return info.param == BackendKind::kCpu ? "Cpu" : "Gpu";
}

// The message of the Error that `work` throws; empty if it throws none.
inline std::string complaint_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

inline testing::AssertionResult mentions(const std::string& message, std::string_view words) {
  if (message.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << message << "' lacks '" << words << "'";
}

}  // namespace freshet::crypt
