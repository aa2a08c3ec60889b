#include "harness/cli/plot_file.hpp"

#include <fstream>

#include "harness/cli/plotter.hpp"
#include "harness/process.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark::cli {
namespace {

std::string file_type(const std::filesystem::path& path) {
  for (const char* type : {".png", ".svg", ".pdf"}) {
    if (strcasecmp(path.extension().c_str(), type) == 0) return type + 1;
  }
  throw InputError("{}: a plot's name must end in .png, .svg or .pdf", path.string());
}

}  // namespace

PlotFile::PlotFile(const std::filesystem::path& path, std::vector<std::filesystem::path> sources)
    : name_(path), type_(file_type(path)), output_(path, false, std::move(sources)), python_(find_python()) {}

void PlotFile::draw(const std::string& origin) {
  picture.caption += fmt::format("{}warpmark: {}", picture.caption.empty() ? "" : "\n", origin);
  const Exchange description;
  const Exchange numbers;
  const Exchange drawing;
  std::ofstream(description.path()) << to_text(picture.description());
  std::ofstream(numbers.path(), std::ios::binary)
      .write(reinterpret_cast<const char*>(picture.numbers().data()),
             std::ssize(as_bytes(picture.numbers())));
  const Completed done = run_command({{python_, plots_package() + "/launch.py", "--picture",
                                       description.path(), numbers.path(), type_, drawing.path()}});
  if (done.status != 0) throw InputError("{}: the plot could not be drawn: {}", name_, done.last_words());
  output_.file().write(drawing.text());
  output_.commit();
}

}  // namespace warpmark::cli
