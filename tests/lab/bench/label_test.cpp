// A figure that is labelled with another library's name must come from that library.
#include <gtest/gtest.h>
#include <openssl/evp.h>

#include "core/backend/cpu_backend.hpp"
#include "tools/lab/bench/benchmarks.hpp"

namespace {
std::size_t records_opened_by_openssl = 0;
}  // namespace

// The linker sends Freshet's calls of EVP_CIPHER_CTX_ctrl to counting_control().
int openssl_control(EVP_CIPHER_CTX* context, int type, int argument,
                    void* data) asm("__real_EVP_CIPHER_CTX_ctrl");
int counting_control(EVP_CIPHER_CTX* context, int type, int argument,
                     void* data) asm("__wrap_EVP_CIPHER_CTX_ctrl");

int counting_control(EVP_CIPHER_CTX* context, int type, int argument, void* data) {
  if (type == EVP_CTRL_GCM_SET_TAG) ++records_opened_by_openssl;
  return openssl_control(context, type, argument, data);
}

namespace freshet::bench {
namespace {

TEST(BenchLabels, TheCiphersPeerIsOpenSsl) {
  const Benchmarks benchmarks = cipher_benchmarks();
  const auto cipher = std::ranges::find(benchmarks, "aes256gcm", &Benchmark::name);
  ASSERT_NE(cipher, benchmarks.end());

  CpuBackend cpu;
  std::vector<std::string> peers;
  bench::Run run(cpu, 0, [&](const Figure& figure) { peers.push_back(figure.peer.value().name); });
  cipher->measure(run);
  EXPECT_EQ(peers, std::vector<std::string>{"OpenSSL AES-256-GCM"});
  EXPECT_GT(records_opened_by_openssl, 0U);
}

}  // namespace
}  // namespace freshet::bench
