#include "harness/cli/plotter.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "kernels/runtime/descriptor.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark::cli {
namespace {

/// No shell is involved, so arguments stay text.
bool succeeds(std::vector<std::string> words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  int status = 0;
  return posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

std::string plots_package() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "share/warpmark/plots";
}

/// A file in memory that a child process can open by name.
class Exchange {
 public:
  [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

 private:
  Descriptor file_{checked(memfd_create("warpmark-report", 0), "creating a file in memory")};
};

}  // namespace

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
    if (succeeds({python, plots_package() + "/launch.py", "--probe"})) return python;
  }
  throw InputError(
      "no Python 3.10 or later with matplotlib and Jinja2 was found; install python3-matplotlib and "
      "python3-jinja2, or name an interpreter in WARPMARK_PYTHON");
}

std::vector<std::string> draw_report(const Json& document, const std::filesystem::path& folder) {
  const std::string python = find_python();
  const Exchange results;
  const Exchange listing;
  std::ofstream(results.path()) << to_text(document);
  if (!succeeds({python, plots_package() + "/launch.py", results.path(), folder, listing.path()})) {
    throw InputError("{}: the report could not be drawn", folder.string());
  }
  std::vector<std::string> files;
  for (const Json& name : Json::parse(std::ifstream(listing.path())))
    files.push_back(folder / plain_text(name));
  return files;
}

}  // namespace warpmark::cli
