freshet_library(freshet_tools
  SOURCES
    common/config.cpp
    common/peer.cpp
    common/program.cpp
    common/progress_bar.cpp
    common/reporter.cpp
    common/secret_input.cpp
    common/settings.cpp
    common/table.cpp
    common/toml_file.cpp
  PUBLIC freshet_session freshet_gpu
  PRIVATE freshet_hub_parsers toml::headers)

# Writes FUNCTION.cpp, which defines that function of lab/embedded.hpp.
function(freshet_lab_embed function folder)
  freshet_embed(files ${folder} ${ARGN})
  configure_file(lab/embedded.cpp.in ${function}.cpp @ONLY)
endfunction()
freshet_lab_embed(profile_files ${PROJECT_SOURCE_DIR}/config/profiles
  cpu.toml h100.toml h200.toml coding-paper-cpu.toml coding-paper-gpu.toml tsunami-cpu.toml tsunami-gpu.toml)
freshet_lab_embed(workbench_files ${CMAKE_CURRENT_SOURCE_DIR}/lab/serve/page
  index.html workbench.css algorithms.js attacks.js elements.js graph.js jobs.js papers.js workbench.js)

# Attack code lives here, and is never linked into the product.
freshet_library(freshet_lab
  SOURCES
    lab/attack/attacker.cpp
    lab/attack/collusion.cpp
    lab/attack/defender.cpp
    lab/attack/flood.cpp
    lab/attack/plans.cpp
    lab/attack/tapped_connection.cpp
    lab/defend.cpp
    lab/hash.cpp
    lab/pollute.cpp
    lab/sim/groups.cpp
    lab/sim/links.cpp
    lab/sim/machine.cpp
    lab/sim/processor.cpp
    lab/sim/profile.cpp
    lab/sim/profile_file.cpp
    lab/sim/simulation.cpp
    lab/sim/timeline.cpp
    lab/sim/value_text.cpp
    lab/swarm/child.cpp
    lab/swarm/results.cpp
    lab/swarm/swarm.cpp
    ${CMAKE_CURRENT_BINARY_DIR}/profile_files.cpp
  PUBLIC freshet_tools)

# Many runs of the simulator, and their reports. Only the runs need an optimiser.
freshet_library(freshet_experiments
  SOURCES
    lab/output_file.cpp
    lab/report/chart.cpp
    lab/report/interval_chart.cpp
    lab/report/notes.cpp
    lab/report/page.cpp
    lab/report/plots.cpp
    lab/report/records.cpp
    lab/report/series_plots.cpp
    lab/report/statistics.cpp
    lab/report/summary.cpp
    lab/sim/command.cpp
    lab/sim/experiment.cpp
    lab/sim/runner.cpp
    lab/sim/scenario_file.cpp
    lab/sim/settings.cpp
    lab/sim/sweep.cpp
  PUBLIC freshet_lab)
target_compile_options(freshet_experiments PRIVATE -O0)

add_executable(freshet
  freshet/add.cpp
  freshet/client.cpp
  freshet/control.cpp
  freshet/daemon.cpp
  freshet/examine.cpp
  freshet/fetch.cpp
  freshet/gate.cpp
  freshet/hub_commands.cpp
  freshet/latest_release.cpp
  freshet/main.cpp
  freshet/partials.cpp
  freshet/seed.cpp
  freshet/stall_timeout.cpp
  freshet/tables.cpp)
target_link_libraries(freshet PRIVATE freshet_control freshet_tools freshet_web CLI11::CLI11)

# The papers' other systems, which a transfer does not need.
freshet_library(freshet_research
  SOURCES research/common/streams.cpp
  PUBLIC freshet_base freshet_gpu)
add_subdirectory(research/compress)
add_subdirectory(research/ciphers)
add_subdirectory(research/fhe)

freshet_library(freshet_workbench
  SOURCES
    lab/serve/access.cpp
    lab/serve/algorithms.cpp
    lab/serve/attack_job.cpp
    lab/serve/command.cpp
    lab/serve/file_job.cpp
    lab/serve/job.cpp
    lab/serve/paper_job.cpp
    lab/serve/papers.cpp
    lab/serve/processors.cpp
    lab/serve/workbench.cpp
    ${CMAKE_CURRENT_BINARY_DIR}/workbench_files.cpp
  PUBLIC freshet_ciphers freshet_compress freshet_experiments freshet_web)
target_compile_options(freshet_workbench PRIVATE -O0) # All that it times is in other libraries.

add_executable(freshet-lab lab/main.cpp)
target_link_libraries(freshet-lab PRIVATE freshet_fhe freshet_workbench CLI11::CLI11)
add_dependencies(freshet-lab freshet) # Its swarms run the product.
if(FRESHET_BENCHMARKS)
  add_subdirectory(lab/bench)
  target_link_libraries(freshet-lab PRIVATE freshet_bench)
  target_compile_definitions(freshet-lab PRIVATE FRESHET_BENCHMARKS)
endif()

set_source_files_properties(freshet/main.cpp lab/main.cpp PROPERTIES
  COMPILE_DEFINITIONS FRESHET_VERSION="${PROJECT_VERSION}")
# Declaring the flags is a quarter of the product's start-up when it is not optimised.
set_source_files_properties(freshet/main.cpp PROPERTIES COMPILE_OPTIONS -O1)
# The lab's flags need no optimiser, which would triple their compile time.
set_source_files_properties(lab/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
# Nor do settings, or the commands that only ask a daemon.
set_source_files_properties(
  common/config.cpp common/settings.cpp common/toml_file.cpp freshet/add.cpp freshet/client.cpp freshet/control.cpp
  freshet/tables.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
