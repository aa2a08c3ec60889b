#include "harness/cli/plotter.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "harness/process.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark::cli {

std::string plots_package() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "share/warpmark/plots";
}

std::string find_python() {
  std::vector<std::string> candidates;
  if (const char* chosen = std::getenv("WARPMARK_PYTHON")) {
    candidates.emplace_back(chosen);
  } else {
    const char* path = std::getenv("PATH");
    std::istringstream folders(fmt::format("{}:/usr/bin", path != nullptr ? path : ""));
    for (std::string folder; std::getline(folders, folder, ':');) {
      if (folder.starts_with('/')) candidates.push_back(folder + "/python3");
    }
  }
  for (const std::string& python : candidates) {
    if (run_command({{python, plots_package() + "/launch.py", "--probe"}}).status == 0) return python;
  }
  throw InputError(
      "no Python 3.10 or later with matplotlib and Jinja2 was found; install python3-matplotlib and "
      "python3-jinja2, or name an interpreter in WARPMARK_PYTHON");
}

void draw_report(const Json& document, const std::filesystem::path& folder) {
  const std::string python = find_python();
  const Exchange results;
  std::ofstream(results.path()) << to_text(document);
  const Completed done = run_command({{python, plots_package() + "/launch.py", results.path(), folder}});
  std::fputs(done.errors.c_str(), stderr);
  if (done.status != 0) throw InputError("the report could not be drawn");
}

}  // namespace warpmark::cli
