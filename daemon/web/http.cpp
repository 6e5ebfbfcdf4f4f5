#include "daemon/web/http.hpp"

#include "daemon/base/text.hpp"

namespace freshet::web {

Response Response::line(Code code, std::string_view text) {
  return {code, "text/plain; charset=utf-8", std::make_shared<const std::string>(fmt::format("{}\n", text))};
}

}  // namespace freshet::web
