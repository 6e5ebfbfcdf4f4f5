#include "daemon/hub/curl.hpp"

#include <cstdlib>

#include <curl/curl.h>
#include <dlfcn.h>

#include "daemon/base/text.hpp"

namespace freshet::hub {
namespace {

constexpr long kConnectSeconds = 3;  // A mirror's client waits 10 for an answer.
constexpr long kMaxRedirects = 10;
constexpr long kBufferBytes = 512 << 10;

// libcurl brings in some thirty other libraries. Loading it on first use spares every other command their
// start.
struct Library {
  template <class Function>
  Function* find(const char* name) const {
    void* found = handle == nullptr ? nullptr : dlsym(handle, name);
    if (found == nullptr)
      throw HubError(http_status::kBadGateway, "libcurl.so.4 cannot be loaded; install libcurl4");
    return reinterpret_cast<Function*>(found);
  }

  void* handle = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  CURLcode started = find<decltype(curl_global_init)>("curl_global_init")(CURL_GLOBAL_DEFAULT);
  decltype(curl_easy_init)* open = find<decltype(curl_easy_init)>("curl_easy_init");
  decltype(curl_easy_cleanup)* close = find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
  decltype(curl_easy_setopt)* set = find<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(curl_easy_getinfo)* get = find<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(curl_easy_perform)* perform = find<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(curl_easy_strerror)* describe = find<decltype(curl_easy_strerror)>("curl_easy_strerror");
  decltype(curl_slist_append)* append = find<decltype(curl_slist_append)>("curl_slist_append");
  decltype(curl_slist_free_all)* free_list = find<decltype(curl_slist_free_all)>("curl_slist_free_all");
};

const Library& curl() {
  static const Library library;
  return library;
}

struct Exchange {
  static std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    Exchange& exchange = *static_cast<Exchange*>(self);
    const std::string_view line(data, size);
    if (line.starts_with("HTTP/")) exchange.reply.headers.clear();
    const std::size_t colon = line.find(':');
    const std::size_t start = line.find_first_not_of(" \t\r\n", colon + 1);
    if (colon == std::string_view::npos || start == std::string_view::npos) return size;
    std::string name(line.substr(0, colon));
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    std::string& value = exchange.reply.headers[name];
    value += fmt::format("{}{}", value.empty() ? "" : ", ",
                         line.substr(start, line.find_last_not_of(" \t\r\n") + 1 - start));
    return size;
  }

  static std::size_t on_data(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    Exchange& exchange = *static_cast<Exchange*>(self);
    exchange.take_status();
    if (!exchange.reply.is_success()) return 0;  // Its headers say all that is needed.
    try {
      exchange.on_body(exchange.reply, bytes_of(std::string_view(data, size)));
      return size;
    } catch (...) {
      exchange.failure = std::current_exception();
      return 0;
    }
  }

  static int on_progress(void* self, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                         curl_off_t /*sent*/) {
    return static_cast<Exchange*>(self)->stop.stop_requested() ? 1 : 0;
  }

  void take_status() {
    long status = 0;
    curl().get(handle.get(), CURLINFO_RESPONSE_CODE, &status);
    reply.status = static_cast<int>(status);
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    if (curl().set(handle.get(), option, value) != CURLE_OK)
      throw HubError(http_status::kBadGateway,
                     "libcurl lacks an option that is needed; install version 7.85 or later");
  }

  // libcurl reads the variables for proxies itself, but not these.
  void trust_configured_authorities() {
    for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR"}) {
      if (const char* path = secure_getenv(variable); path != nullptr && *path != '\0')
        set(std::string_view(variable).ends_with("DIR") ? CURLOPT_CAPATH : CURLOPT_CAINFO, path);
    }
  }

  const OnBody& on_body;
  const std::stop_token& stop;
  std::unique_ptr<CURL, void (*)(CURL*)> handle{curl().open(), curl().close};
  HttpReply reply;
  std::exception_ptr failure;
};

bool is_lasting(CURLcode code) {
  return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
         code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL ||
         code == CURLE_TOO_MANY_REDIRECTS;
}

}  // namespace

std::string shown_url(std::string_view url) {
  std::string shown(url.substr(0, url.find_first_of("?#")));
  const std::size_t host = shown.find("//") + 2;
  if (const std::size_t at = shown.rfind('@', shown.find('/', host)); at != std::string::npos && at >= host)
    shown.erase(host, at + 1 - host);
  return shown;
}

HttpReply exchange(const HttpRequest& request, const OnBody& on_body, const std::stop_token& stop) {
  if (std::ranges::any_of(request.token, [](char letter) { return letter <= ' ' || letter > '~'; }))
    throw HubError(http_status::kBadRequest, "the token has characters that no token has; copy it again");
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl().free_list);
  for (const std::string& line : request.headers)
    headers.reset(curl().append(headers.release(), line.c_str()));
  Exchange state{on_body, stop};
  state.set(CURLOPT_URL, request.url.c_str());
  state.set(CURLOPT_HTTPHEADER, headers.get());
  if (!request.token.empty()) {
    state.set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    state.set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
  }
  state.set(CURLOPT_NOBODY, request.is_head ? 1L : 0L);
  state.set(CURLOPT_USERAGENT, "freshet");
  state.set(CURLOPT_PROTOCOLS_STR, request.url.starts_with("http:") ? "http,https" : "https");
  state.set(CURLOPT_FOLLOWLOCATION, 1L);
  state.set(CURLOPT_MAXREDIRS, kMaxRedirects);
  state.set(CURLOPT_NOSIGNAL, 1L);
  state.set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  state.set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  state.set(CURLOPT_LOW_SPEED_TIME, request.silent_seconds);
  state.set(CURLOPT_BUFFERSIZE, kBufferBytes);
  state.set(CURLOPT_HEADERFUNCTION, &Exchange::on_header);
  state.set(CURLOPT_HEADERDATA, &state);
  state.set(CURLOPT_WRITEFUNCTION, &Exchange::on_data);
  state.set(CURLOPT_WRITEDATA, &state);
  state.set(CURLOPT_XFERINFOFUNCTION, &Exchange::on_progress);
  state.set(CURLOPT_XFERINFODATA, &state);
  state.set(CURLOPT_NOPROGRESS, 0L);
  state.trust_configured_authorities();
  const CURLcode code = curl().perform(state.handle.get());
  if (state.failure) std::rethrow_exception(state.failure);
  state.take_status();
  if (code == CURLE_OK || code == CURLE_WRITE_ERROR) return std::move(state.reply);
  throw HubError(
      is_lasting(code) ? http_status::kBadGateway : http_status::kUnavailable,
      fmt::format("cannot get {}: {}; check the address, the network, and the proxy and CA variables",
                  shown_url(request.url), curl().describe(code)));
}

}  // namespace freshet::hub
