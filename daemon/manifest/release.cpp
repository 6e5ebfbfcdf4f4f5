#include "daemon/manifest/release.hpp"

#include <cctype>

#include <sodium.h>

#include "core/digest/sha256.hpp"

namespace freshet::manifest {
namespace {

constexpr std::uint8_t kReleaseVersion = 1;

// Where the fields start. The name runs up to the signature, which is last.
constexpr std::size_t kKeyAt = 1;
constexpr std::size_t kSequenceAt = kKeyAt + crypto_sign_PUBLICKEYBYTES;
constexpr std::size_t kTimeAt = kSequenceAt + sizeof(std::uint64_t);
constexpr std::size_t kContentAt = kTimeAt + sizeof(std::int64_t);
constexpr std::size_t kSecretAt = kContentAt + sizeof(Digest);
constexpr std::size_t kNameAt = kSecretAt + sizeof(Secret);

Bytes labelled(std::string_view label, ByteView bytes) {
  Bytes message(label.begin(), label.end());
  append(message, bytes);
  return message;
}

Bytes signed_message(ByteView body) { return labelled("freshet release", body); }

auto tag_of_name(std::string_view name) {
  return load_le<decltype(ChannelId::name_tag)>(sha256(bytes_of(name)).data());
}

}  // namespace

bool is_channel_name(std::string_view name) {
  const auto is_alphanumeric = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  return !name.empty() && name.size() <= kMaxChannelNameBytes && is_alphanumeric(name.front()) &&
         std::ranges::all_of(name, [&](char letter) {
           return is_alphanumeric(letter) || letter == '.' || letter == '_' || letter == '-';
         });
}

Release Release::verify(Bytes bytes, const ChannelId& channel) {
  validate(bytes.size() > kNameAt + crypto_sign_BYTES &&
               bytes.size() <= kNameAt + kMaxChannelNameBytes + crypto_sign_BYTES,
           "a release has the wrong length");
  validate(bytes[0] == kReleaseVersion, "a release is of a newer version");
  const ByteView body = ByteView(bytes).first(bytes.size() - crypto_sign_BYTES);
  const Bytes message = signed_message(body);
  validate(std::ranges::equal(body.subspan(kKeyAt, channel.key.size()), channel.key) &&
               crypto_sign_verify_detached(&bytes[body.size()], message.data(), message.size(),
                                           channel.key.data()) == 0,
           "a release is forged");
  ReleaseFacts facts{std::string(text_of(body.subspan(kNameAt))),
                     load_le<std::uint64_t>(&body[kSequenceAt]),
                     load_le<std::int64_t>(&body[kTimeAt]),
                     {load_le<Digest>(&body[kContentAt]), load_le<Secret>(&body[kSecretAt])}};
  validate(is_channel_name(facts.name) && tag_of_name(facts.name) == channel.name_tag,
           "a release is of another channel");
  validate(facts.sequence > 0, "a release has no number");
  return {std::move(facts), std::move(bytes)};
}

ChannelKey::ChannelKey(const Digest& daemon_key, std::string_view name) {
  ChannelId id{.name_tag = tag_of_name(name)};
  Digest seed = hmac_sha256(daemon_key, labelled("freshet channel key/", bytes_of(name)));
  crypto_sign_seed_keypair(id.key.data(), secret_key_.data(), seed.data());
  sodium_memzero(seed.data(), seed.size());
  const Digest secret = hmac_sha256(daemon_key, labelled("freshet channel secret/", bytes_of(name)));
  link_ = {id.ticket(load_le<Secret>(secret.data())), std::string(name), {}, id};
}

ChannelKey::~ChannelKey() { sodium_memzero(secret_key_.data(), secret_key_.size()); }

Bytes ChannelKey::sign(const ReleaseFacts& facts) const {
  Bytes bytes(kNameAt);
  bytes[0] = kReleaseVersion;
  store_le(&bytes[kKeyAt], link_.channel->key);
  store_le(&bytes[kSequenceAt], facts.sequence);
  store_le(&bytes[kTimeAt], facts.unix_ns);
  store_le(&bytes[kContentAt], facts.ticket.content_id);
  store_le(&bytes[kSecretAt], facts.ticket.secret);
  append(bytes, bytes_of(facts.name));
  const Bytes message = signed_message(bytes);
  std::array<std::uint8_t, crypto_sign_BYTES> signature{};
  crypto_sign_detached(signature.data(), nullptr, message.data(), message.size(), secret_key_.data());
  append(bytes, signature);
  return bytes;
}

Ticket release_ticket(const Link& channel, const Digest& content_id) {
  return {content_id,
          load_le<Secret>(
              hmac_sha256(channel.ticket.secret, labelled("freshet release secret/", content_id)).data())};
}

}  // namespace freshet::manifest
