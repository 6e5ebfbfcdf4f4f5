// HTTP by hand over a blocking socket on loopback.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace freshet::test {

struct HttpReply {
  int code = 0;  // 0 if none came.
  std::string head;
  std::string body;

  static HttpReply parse(const std::string& text);
};

class HttpClient {
 public:
  HttpClient();
  explicit HttpClient(std::uint16_t port) : HttpClient() { connect(port); }
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  void connect(std::uint16_t port) const;
  void send(std::string_view text) const;
  void send_get(std::string_view path) const;  // Asks the server to close afterwards.
  [[nodiscard]] std::string read_to_end() const;
  [[nodiscard]] HttpReply reply() const { return HttpReply::parse(read_to_end()); }

 private:
  int descriptor_;
};

HttpReply http_get(std::uint16_t port, std::string_view path);

}  // namespace freshet::test
