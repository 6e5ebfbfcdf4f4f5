#include "tools/lab/serve/command.hpp"

#include <poll.h>

#include "daemon/base/log.hpp"
#include "daemon/base/stop_signals.hpp"
#include "tools/lab/serve/access.hpp"
#include "tools/lab/serve/workbench.hpp"
#include "tools/lab/sim/value_text.hpp"

namespace freshet::lab {

Endpoint parse_loopback_address(std::string_view text) {
  const std::optional<HostPort> address = HostPort::parse(text);
  if (!address || !is_loopback_name(address->host))
    refuse_value(text, "a loopback address with a port, such as 127.0.0.1:7450");
  return resolve(*address, Lookup::kLocalOnly).at(0);
}

void serve(const Endpoint& listen, const BackendOptions& backend) {
  pollfd stop{.fd = defer_stop_signals(), .events = POLLIN};  // Unwinding removes an upload.
  const Processors processors = Processors::find(backend);
  log::set_level(log::Level::kSilent);  // Or simulated peers would warn of each other.
  Workbench workbench(processors);
  const web::Server server(listen, workbench);
  print_line(fmt::format("http://{}/{}/", server.listener().text(), workbench.token()));
  post_to_stderr(processors.has_gpu()
                     ? fmt::format("Open this address in a browser. The GPU is {}.\n", processors.gpu_name)
                     : "Open this address in a browser. There is no GPU, so everything runs on the CPU.\n",
                 Importance::kEvent);
  while (!is_stop_requested()) poll(&stop, 1, -1);
}

}  // namespace freshet::lab
