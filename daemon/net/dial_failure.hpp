#pragma once

#include <string>

namespace freshet::net {

// Why a way to a peer led nowhere.
struct DialFailure {
  // The further an attempt got, the earlier it is listed.
  enum class Cause {
    kNotAllowedHere,  // By this node's --allow.
    kOtherVersion,
    kNotServed,  // The peer lacks the share or does not allow this node. It does not say which.
    kBadHandshake,
    kHandshakeTimeout,
    kRefused,
    kConnectTimeout,
    kNoAnswerYet,
    kHostUnreachable,
    kProhibited,
    kNoRoute,
    kUnresolved,
    kLocalError,
    kListensOnLoopback,
    kNoAddress,
  };

  Cause cause = Cause::kNoAddress;
  std::string text;

  friend bool operator==(const DialFailure&, const DialFailure&) = default;
};

}  // namespace freshet::net
