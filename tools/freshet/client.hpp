#pragma once

#include "daemon/base/file.hpp"
#include "proto/control.pb.h"

namespace freshet::tools {

// The daemon of a state folder. If none is named, the user's own, or else the system's.
class Client {
 public:
  explicit Client(const std::string& state_dir);

  // These throw Error.
  proto::Reply ask(const proto::Request& request);
  proto::Status query(const std::string& share, bool with_details);  // Empty for all.

 private:
  std::vector<Path> folders_;
};

proto::ShareName share_name(const std::string& text);
// Unlike the digits as text, it cannot be taken for another share's name.
proto::ShareName share_name(const proto::Share& share);

}  // namespace freshet::tools
