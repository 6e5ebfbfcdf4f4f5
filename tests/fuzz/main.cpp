// One program holds every target. libFuzzer leaves flags with two dashes to it.
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "daemon/base/text.hpp"
#include "tests/fuzz/target.hpp"

namespace freshet::fuzz {
namespace {

constexpr std::array kTargets{&kLink,       &kAddress,    &kUnits,      &kManifest,       &kFileTable,
                              &kMerkle,     &kRelease,    &kFilter,     &kHello,          &kControl,
                              &kRecord,     &kEngine,     &kDiscovery,  &kGroupDatagrams, &kGroupReports,
                              &kDecompress, &kHubRequest, &kHubListing, &kFleet,          &kLab};

const Target* chosen = nullptr;

std::string_view value_of(std::span<char*> arguments, std::string_view flag) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(flag)) return argument.substr(flag.size());
  }
  return {};
}

void write_starting_inputs(std::string_view folder) {
  int number = 0;
  for (const Bytes& input : chosen->starting_inputs()) {
    std::ofstream file(fmt::format("{}/start-{}", folder, number++), std::ios::binary);
    require((file << text_of(input)).flush().good(), "the folder of inputs can be written");
  }
}

[[noreturn]] void list_targets(int status) {
  for (const Target* target : kTargets) std::puts(std::string(target->name).c_str());
  std::fflush(stdout);
  std::_Exit(status);
}

void start(std::span<char*> arguments) {
  if (arguments.size() == 2 && arguments[1] == std::string_view("--list")) list_targets(0);
  const auto target = std::ranges::find(kTargets, value_of(arguments, "--target="), &Target::name);
  if (target == kTargets.end()) {
    std::puts("Usage: freshet-fuzz --target=NAME [--starting-inputs=FOLDER] [libFuzzer's arguments]\nNames:");
    list_targets(2);
  }
  chosen = *target;
  if (const auto folder = value_of(arguments, "--starting-inputs="); !folder.empty())
    write_starting_inputs(folder);
}

}  // namespace
}  // namespace freshet::fuzz

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  freshet::fuzz::start({*argv, static_cast<std::size_t>(*argc)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  freshet::fuzz::chosen->run({data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
