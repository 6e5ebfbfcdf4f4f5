#include "daemon/net/interfaces.hpp"

#include <gtest/gtest.h>

#include "daemon/base/text.hpp"
#include "tests/daemon/peers/discovery/endpoints.hpp"

namespace freshet::net {
namespace {

using discovery::endpoint;
using Texts = std::vector<std::string>;

std::vector<Interface> crowded_host() {
  std::vector<Interface> all;
  const auto add = [&all](const char* name, const Texts& addresses) -> Interface& {
    all.push_back({static_cast<std::uint32_t>(all.size() + 1), name, true, true});
    for (const std::string& address : addresses) all.back().addresses.push_back(endpoint(address + ":0"));
    return all.back();
  };
  add("lo", {"127.0.0.1", "::1"}).can_multicast = false;
  add("docker0", {"172.17.0.1"}).is_virtual = true;
  Interface& tunnel = add("wg0", {"10.9.0.1"});
  tunnel.is_virtual = true;
  tunnel.can_multicast = false;
  add("eth1", {"198.51.100.1", "198.51.100.2"});
  add("br-lan", {"2001:db8::1", "fe80::1%5", "192.0.2.1"}).has_default_route = true;
  add("eth0", {"fe80::2%6"}).is_enslaved = true;
  add("eth2", {"203.0.113.1"}).is_running = false;
  return all;
}

Texts hints(const char* listener, const Texts& names = {}) {
  Texts texts;
  for (const Endpoint& each : choose_endpoints(crowded_host(), endpoint(listener), names))
    texts.push_back(each.host_port().text());
  return texts;
}

TEST(Interfaces, MulticastGoesWhereThePeerIsOnTheLink) {
  std::vector<Interface> present = crowded_host();
  for (Interface& interface : present) {
    for (const Endpoint& address : interface.addresses)
      interface.prefix_bits[address.address] = address.is_v4() ? kMappedPrefixBits + 24 : 64;
  }
  const auto source = [&](const char* peer, const Texts& names = {}) {
    const auto network = choose_shared_network(present, endpoint("[::]:7"), names, endpoint(peer));
    return network ? network->source.host_port().host : "none";
  };
  EXPECT_EQ(source("198.51.100.9:1"), "198.51.100.1");  // Not where the default route goes.
  EXPECT_EQ(source("2001:db8::9:1"), "fe80::1");
  EXPECT_EQ(source("fe80::9%5:1"), "fe80::1");
  EXPECT_EQ(source("198.51.100.9:1", {"br-lan"}), "none");
  for (const char* beyond : {"198.51.101.9:1", "10.9.0.2:1", "127.0.0.1:1", "203.0.113.2:1"})
    EXPECT_EQ(source(beyond), "none") << beyond;
}

TEST(Interfaces, OtherPathsAreOneAddressOnEachOtherNetwork) {
  const auto paths = [](const char* used, const Texts& names) {
    Texts texts;
    for (const Endpoint& each : choose_other_paths(crowded_host(), endpoint("[::]:7"), names, endpoint(used)))
      texts.push_back(each.text());
    return texts;
  };
  EXPECT_EQ(paths("198.51.100.2:7", {}), (Texts{"192.0.2.1:7", "10.9.0.1:7"}));
  EXPECT_EQ(paths("[2001:db8::1]:7", {"eth1", "br-lan"}), Texts{"198.51.100.1:7"});
}

Texts networks(const char* listener, const Texts& names = {}) {
  Texts texts;
  for (const Network& each : choose_networks(crowded_host(), endpoint(listener), names))
    texts.push_back(fmt::format("{} {}", each.name, each.source.host_port().text()));
  return texts;
}

TEST(Interfaces, HintsComeBestFirst) {
  EXPECT_EQ(hints("[::]:9"), (Texts{"192.0.2.1:9", "198.51.100.1:9", "198.51.100.2:9", "10.9.0.1:9",
                                    "[2001:db8::1]:9", "172.17.0.1:9"}));
}

TEST(Interfaces, HintsFollowTheListenerAndTheNames) {
  EXPECT_EQ(hints("0.0.0.0:9", {"docker0", "br-lan"}), (Texts{"192.0.2.1:9", "172.17.0.1:9"}));
  EXPECT_EQ(hints("198.51.100.2:9"), Texts{"198.51.100.2:9"});
  EXPECT_EQ(hints("[::]:9", {"eth2"}), Texts{"127.0.0.1:9"});
}

TEST(Interfaces, MulticastGoesOnceToEachFamilyOfEachLan) {
  EXPECT_EQ(networks("[::]:9"), (Texts{"br-lan 192.0.2.1:9", "br-lan [fe80::1]:9", "eth1 198.51.100.1:9",
                                       "docker0 172.17.0.1:9"}));
}

TEST(Interfaces, MulticastFollowsTheListenerAndTheNames) {
  EXPECT_EQ(networks("0.0.0.0:9", {"br-lan", "eth0", "eth2"}), Texts{"br-lan 192.0.2.1:9"});
  EXPECT_EQ(networks("198.51.100.2:9"), Texts{"eth1 198.51.100.2:9"});
  EXPECT_EQ(networks("[2001:db8::1]:9"), Texts{"br-lan [2001:db8::1]:9"});
  EXPECT_EQ(networks("[fe80::1%5]:9"), Texts{"br-lan [fe80::1]:9"});
  EXPECT_EQ(networks("198.51.100.2:9", {"br-lan"}), Texts{});
}

TEST(Interfaces, AZoneIsShownButKeptOutOfLinks) {
  const Endpoint local = endpoint("[fe80::1%lo]:7441");
  EXPECT_EQ(local.text(), "[fe80::1%lo]:7441");
  EXPECT_EQ(local.host_port().text(), "[fe80::1]:7441");
  EXPECT_EQ(endpoint("[fe80::1%2000000000]:7441").text(), "[fe80::1%2000000000]:7441");
}

TEST(DefaultZone, IsTheSubnetOfTheBestAddress) {
  Interface eth{.index = 2,
                .name = "eth0",
                .is_running = true,
                .addresses = {endpoint("10.1.77.9:0"), endpoint("[2001:db8:0:1f::9]:0")}};
  eth.prefix_bits = {{eth.addresses[0].address, kMappedPrefixBits + 20}, {eth.addresses[1].address, 60}};
  EXPECT_EQ(choose_subnet({eth}, endpoint("[::]:7441"), {}), "10.1.64.0/20");
  EXPECT_EQ(choose_subnet({eth}, endpoint("[2001:db8:0:1f::9]:7441"), {}), "2001:db8:0:10::/60");
  EXPECT_EQ(choose_subnet({eth}, endpoint("192.0.2.1:7441"), {}), "");
  EXPECT_EQ(own_subnet(endpoint("127.0.0.1:1"), {}), "127.0.0.0/8");
}

}  // namespace
}  // namespace freshet::net
