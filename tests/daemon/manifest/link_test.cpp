#include "daemon/manifest/link.hpp"

#include <gtest/gtest.h>

#include "core/util/random.hpp"
#include "daemon/base/redact.hpp"
#include "daemon/base/text.hpp"

namespace freshet::test {
namespace {

using namespace manifest;

Link example() { return {Rng(1).next<Ticket>(), "model.bin", {{"192.0.2.7", 7441}, {"2001:db8::1", 9}}}; }

TEST(Link, CarriesAnyNameInHarmlessCharacters) {
  Rng rng(2);
  for (int round = 0; round < 300; ++round) {
    Link link = example();
    link.name = fmt::format("{}{}", text_of(rng.bytes(1 + rng.below(20))), round % 2 == 0 ? "x." : "x");
    std::erase_if(link.name, [](char c) { return c == '/' || c == '\0'; });
    const std::string text = format_link(link);
    ASSERT_EQ(text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:/@+._-"),
              std::string::npos);
    ASSERT_EQ(parse_link(text), link);
  }
}

std::string complaint(const std::string& text) {
  try {
    parse_link(text);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Link, IgnoresSpaceQuotesBracketsAndPunctuationAroundIt) {
  const std::vector<std::pair<std::string, std::string>> wrappings{{" \t", "\r\n"},
                                                                   {"\u00a0", "\u202f"},
                                                                   {"\ufeff", "\u200b"},
                                                                   {"\u200e", "\u2060\u3000"},
                                                                   {"\"", "\"."},
                                                                   {"'", "',"},
                                                                   {"“", "”"},
                                                                   {"‘", "’"},
                                                                   {"„", "“"},
                                                                   {"«\u00a0", "\u00a0»"},
                                                                   {"「", "」。"},
                                                                   {"<", ">"},
                                                                   {"(", ")."},
                                                                   {"[", "]"},
                                                                   {"{", "}"},
                                                                   {"⟨", "⟩"},
                                                                   {"（", "）"},
                                                                   {"`", "`"},
                                                                   {"```\n", "\n```"},
                                                                   {"**", "**"},
                                                                   {"> ", ""},
                                                                   {"- ", ";"},
                                                                   {"", "."},
                                                                   {"", "?!"},
                                                                   {"", ":"},
                                                                   {"", "…"},
                                                                   {"", "/"}};
  const Ticket ticket = example().ticket;
  for (const Link& link : {example(), Link{ticket}, Link{ticket, "a b_"}, Link{ticket, "(a)."}}) {
    for (const auto& [before, after] : wrappings) {
      EXPECT_EQ(parse_link(fmt::format("{}{}{}", before, format_link(link), after)), link) << before << after;
    }
  }
  EXPECT_EQ(parse_link("_" + format_link(example()) + "_"), example());
}

TEST(Link, MayBeWrappedAnywhere) {
  const std::string text = format_link(example());
  for (const char* gap : {"\n", "\r\n", " \r\n  ", "\n> > ", " ", "\u00ad", "\u200b"}) {
    for (std::size_t at = 0; at <= text.size(); ++at) {
      EXPECT_EQ(parse_link(std::string(text).insert(at, gap)), example()) << at;
    }
  }
}

TEST(Link, MayHaveTwoSlashesAsAWebAddressDoes) {
  for (const Link& link : {example(), Link{example().ticket}})
    EXPECT_EQ(parse_link(format_link(link).insert(8, "//") + "/"), link);
}

TEST(Link, IsFoundAndRedactedInAnyText) {
  const std::string link = format_link(example());
  const std::string ticket = link.substr(8, 88);
  EXPECT_EQ(redact_links("cannot open /a/" + link),
            fmt::format("cannot open /a/freshet:{}{}", std::string(88, '*'), link.substr(96)));
  for (const std::string& text :
       {ticket, "FRESHET://" + ticket.substr(3), std::string(link).insert(20, "\n")})
    EXPECT_TRUE(holds_link(text)) << text;
  for (const std::string& text : {std::string("freshet:7441"), std::string(64, 'a'),
                                  std::string("Freshet: a good hundred peers and one polluter among them")})
    EXPECT_FALSE(holds_link(text)) << text;
}

TEST(Link, InCapitalsChangesOnlyTheCaseOfItsName) {
  std::string text = format_link({example().ticket, "café.bin", {{"2001:db8::1", 9}}});
  for (char& c : text) c = static_cast<char>(std::toupper(c));
  const Link link = parse_link(text);
  EXPECT_EQ(link.ticket, example().ticket);
  EXPECT_EQ(link.name, "CAFé.BIN");
  EXPECT_EQ(resolve(link.hints.at(0), Lookup::kLocalOnly).at(0).text(), "[2001:db8::1]:9");
}

TEST(Link, SaysThatItIsDamagedWithoutQuotingItself) {
  const std::string ticket = format_link({example().ticket});
  for (const std::string& text : {ticket.substr(0, 40) + "…", ticket.substr(0, 40) + "…" + ticket.substr(47),
                                  ticket + " thanks", ticket + "/my–file", ticket + "/café", ticket + "/a+",
                                  ticket + "/a\">here", ticket + "/a@", ticket + "@host:", ticket + ticket}) {
    EXPECT_TRUE(complaint(text).starts_with("the link is damaged: ")) << text;
    EXPECT_EQ(complaint(text).find(ticket.substr(8, 8)), std::string::npos);
  }
}

TEST(Link, NamesAtMostSixteenPeers) {
  Link link{example().ticket, "", std::vector<HostPort>(kMaxLinkHints, {"host", 1})};
  EXPECT_EQ(parse_link(format_link(link)), link);
  link.hints.push_back({"host", 1});
  EXPECT_NE(complaint(format_link(link)).find("more than 16 peers"), std::string::npos);
}

TEST(Link, NoticesAnyMistypedOrMissingCharacterOfTheTicket) {
  const std::string text = format_link({example().ticket});
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::string mistyped = text;
    mistyped[at] = text[at] == 'a' ? 'b' : 'a';
    EXPECT_THROW(parse_link(mistyped), Error) << at;
    EXPECT_THROW(parse_link(text.substr(0, at)), Error) << at;
    EXPECT_THROW(parse_link(std::string(text).erase(at, 1)), Error) << at;
  }
}

TEST(Link, RefusesNamesThatLeadElsewhereAndBadHints) {
  const std::string ticket = format_link({example().ticket});
  for (const char* rest : {"/+2e+2e", "/a/b", "/a+2fb", "/a+00", "/a+2", "/+zz", "/@h:1", "@host", "@h:0",
                           "@h:65536", "@:1", "@h;x:1"}) {
    EXPECT_THROW(parse_link(ticket + rest), Error) << rest;
  }
}

TEST(Address, KnowsWhatStaysOnTheMachineAndWhatCanBeShared) {
  const auto endpoint = [](const char* text) {
    return resolve(HostPort::parse(text).value(), Lookup::kLocalOnly).at(0);
  };
  for (const char* text : {"127.0.0.1:1", "127.9.9.9:1", "[::1]:1", "localhost:1", "[::ffff:127.0.0.1]:1"}) {
    EXPECT_TRUE(endpoint(text).is_loopback()) << text;
  }
  for (const char* text : {"192.0.2.7:1", "[2001:db8::1]:1"}) {
    EXPECT_TRUE(!endpoint(text).is_loopback() && endpoint(text).is_shareable()) << text;
    EXPECT_EQ(endpoint(text).text(), text);
  }
  for (const char* text : {"0.0.0.0:1", "[::]:1", "224.0.0.1:1", "255.255.255.255:1", "[fe80::1]:1",
                           "[ff02::1]:1", "192.0.2.7:0"}) {
    EXPECT_FALSE(endpoint(text).is_shareable()) << text;
  }
  EXPECT_THROW(endpoint("peer.invalid:1"), Error);
}

TEST(Address, MayLackItsPort) {
  const std::vector<std::pair<const char*, HostPort>> examples{
      {"node7", {"node7", 7441}},
      {"192.0.2.7", {"192.0.2.7", 7441}},
      {"node7:9", {"node7", 9}},
      {"::", {"::", 7441}},
      {"::1", {"::1", 7441}},
      {"[::1]", {"::1", 7441}},
      {"[::1]:9", {"::1", 9}},
      {"fe80::1%eth0", {"fe80::1%eth0", 7441}},
      {"fe80::1%eth0:9", {"fe80::1%eth0", 9}},
      {"2001:db8::1:a", {"2001:db8::1:a", 7441}},
      {"2001:db8::1:7441", {"2001:db8::1", 7441}},
      {"2001:db8::1:17441", {"2001:db8::1", 17441}},
      {"1:2:3:4:5:6:7:8", {"1:2:3:4:5:6:7:8", 7441}}};
  for (const auto& [text, address] : examples) EXPECT_EQ(HostPort::parse(text, 7441), address) << text;
  for (const char* text :
       {"", "7441", ":7441", "node7:", "node7:65536", "node7:http", "[::1", "2001:db8::1:2"})
    EXPECT_EQ(HostPort::parse(text, 7441), std::nullopt) << text;
}

TEST(Printable, KeepsTextAndEscapesTheRest) {
  EXPECT_EQ(printable("caf\xc3\xa9 \xf0\x9f\x8c\x8a"), "caf\xc3\xa9 \xf0\x9f\x8c\x8a");
  EXPECT_EQ(printable("a\nb\x1b[2J"), "a\\x0ab\\x1b[2J");
  EXPECT_EQ(printable("\xc2\x9b|\xc0\x80|\xe2\x80"), "\\xc2\\x9b|\\xc0\\x80|\\xe2\\x80");
  EXPECT_EQ(printable(text_of(from_hex("e280ae"))), "\\xe2\\x80\\xae");
}

}  // namespace
}  // namespace freshet::test
