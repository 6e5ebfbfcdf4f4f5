#include <fstream>
#include <sstream>

#include "daemon/base/text.hpp"
#include "tests/cli/processes.hpp"
#include "tools/lab/sim/scenario_file.hpp"

namespace freshet::test {
namespace {

constexpr std::string_view kSmall = R"(size = "500k"
coding = "dense"
generation_blocks = 4
[[fetchers]]
count = 2
[[fetchers]]
count = 1
down = "50mbit"
[attackers]
count = 1
)";

class Simulate : public Processes {
 protected:
  std::string write_scenario(std::string_view text, const std::string& name = "scenario.toml") {
    return write_file(name, Bytes(text.begin(), text.end()));
  }

  static Outcome simulate(Arguments arguments) {
    arguments.insert(arguments.begin(), "simulate");
    return run("freshet-lab", arguments);
  }

  static std::vector<JsonLine> summaries(Arguments arguments) {
    arguments.emplace_back("--json");
    const Outcome outcome = simulate(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.events("summary");
  }

  std::string text_of(const std::string& name) {
    std::ostringstream text;
    text << std::ifstream(folder / name).rdbuf();
    return text.str();
  }

  std::vector<std::string> all_output(const std::string& seed) {
    const Outcome outcome =
        simulate({write_scenario(kSmall), "--random-seed", seed, "--defence", "sample:0.5,batch", "--json",
                  "--report", folder / "html", "--chart", folder / "svg", "--csv", folder / "samples",
                  "--fetchers-csv", folder / "fetchers"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    std::vector<std::string> output = outcome.out;
    for (const char* name : {"html", "svg", "samples", "fetchers"}) {
      output.push_back(text_of(name));
      EXPECT_FALSE(output.back().empty()) << name;
    }
    return output;
  }
};

TEST_F(Simulate, TheSameSeedGivesTheSameBytesAndAnotherDoesNot) {
  const std::vector<std::string> first = all_output("7");
  EXPECT_EQ(all_output("7"), first);
  EXPECT_NE(all_output("8").back(), first.back());
}

TEST_F(Simulate, DefencesRunSideBySide) {
  const auto rows = summaries({write_scenario(kSmall), "--defence", "none,batch"});
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].text("defence"), "none");
  EXPECT_GT(rows[0].number("polluted_packets"), 0);
  EXPECT_EQ(rows[1].number("polluted_packets"), 0);
  EXPECT_EQ(rows[1].number("finished"), 3);
}

TEST_F(Simulate, FlagsOverrideTheFileFromEitherSide) {
  const std::string file = write_scenario(kSmall);
  const JsonLine changed = summaries({"--peers", "2", file, "--attackers", "0"}).at(0);
  EXPECT_EQ(changed.number("fetchers"), 2);
  EXPECT_EQ(changed.dump(),
            summaries({"--peers", "2", "--size", "500k", "--coding", "dense", "--generation-blocks", "4"})
                .at(0)
                .dump());
}

TEST_F(Simulate, CsvHasHeadingsAndARowForEachFetcherOfEachRun) {
  const Outcome outcome =
      simulate({write_scenario(kSmall), "--defence", "batch,each", "--fetchers-csv", folder / "csv"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(outcome.out.at(2).starts_with("each "));
  EXPECT_TRUE(text_of("csv").starts_with("defence,fetcher,"));
  EXPECT_EQ(std::ranges::count(text_of("csv"), '\n'), 1 + 2 * 3);
}

TEST_F(Simulate, AFileFromWindowsReadsTheSame) {
  std::string text = "\xef\xbb\xbf";
  for (const char c : kSmall) text += c == '\n' ? std::string("\r\n") : std::string(1, c);
  EXPECT_EQ(summaries({write_scenario(text, "windows.toml")}).at(0).dump(),
            summaries({write_scenario(kSmall)}).at(0).dump());
}

TEST_F(Simulate, AMistakeInTheFileNamesItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\nsise = 1", ":2: unknown key sise"},
      {"[[fetchers]]\r\n[[fetchers]]\r\nspeed = 1", ":3: unknown key fetchers.speed"},
      {"[seed]\nup = \"0mbit\"", ":2: seed.up has a wrong value"},
      {"[[fetchers]]\ncount = -1", ":2: fetchers.count"},
      {"defences = [\"none\",\n\"hope\"]", ":2: defences"},
      {"fetchers = []", ":1: fetchers"},
      {"seed = 3", ":1: seed"},
      {"delay = nan", ":1: delay"},
      {"\n\nsize = 64MiB", ":3: "},
      {"[\n", ":1: "},
      {"a = [}", ":1: "},
      {"\xff\xfe", " is in UTF-16"},
      {std::string(300'000, '\n'), " is over"},
      {std::string(9000, '.'), " has over 8192 dots"}};
  for (const auto& [text, cause] : cases)
    expect_error(simulate({write_scenario(text)}), 1, "scenario.toml" + cause);
}

TEST_F(Simulate, WrongFlagsAreRefused) {
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"--peers", "0"}, "--peers"},
      {{"--random-seed", "-1"}, "--random-seed"},
      {{"--size", "0"}, "--size"},
      {{"--seed-up", "0"}, "--seed-up"},
      {{"--defence", "batch,hope"}, "hope"},
      {{"--defence", "batch,batch"}, "twice"},
      {{"--deaths", "9"}, "9 deaths"},
      {{"--victims", "8"}, "victim 8"},
      {{"--leave-when-safe", "8"}, "never safe"},
      {{"--size", "1T"}, "memory"},
      {{"--down", "1bit"}, "over a day"},
      {{"--peers", "5000", "--attackers", "1"}, "too many"}};
  for (const auto& [flags, cause] : cases) expect_error(simulate(flags), 2, cause);
}

TEST_F(Simulate, AnOutputThatCannotBeWrittenFailsBeforeTheRun) {
  const Outcome outcome = simulate({write_scenario(kSmall), "--report", folder / "absent/report.html"});
  expect_error(outcome, 1, "cannot create");
  EXPECT_TRUE(outcome.out.empty());
}

TEST_F(Simulate, AHostileTitleAndFileNameStayText) {
  const std::string file =
      write_scenario(fmt::format("title = '</title><script>&'\n{}", kSmall), "<img src=x>.toml");
  ASSERT_EQ(simulate({file, "--report", folder / "html"}).status, 0);
  const std::string page = text_of("html");
  EXPECT_NE(page.find("<h1>&#60;/title&#62;&#60;script&#62;&#38;</h1>"), std::string::npos);
  EXPECT_NE(page.find("&#60;img src=x&#62;.toml"), std::string::npos);
  for (const char* markup : {"<script", "<img", "href", "url("})
    EXPECT_EQ(page.find(markup), std::string::npos) << markup;
}

TEST_F(Simulate, EveryShippedScenarioIsValid) {
  std::size_t count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(FRESHET_CONFIG_DIR)) {
    if (entry.path().stem() == "freshet" || entry.path().extension() != ".toml") continue;  // The daemon's.
    EXPECT_EQ(lab::find_conflict(lab::read_scenario_file(entry.path())).value_or(""), "") << entry.path();
    ++count;
  }
  EXPECT_GE(count, 3U);
}

}  // namespace
}  // namespace freshet::test
