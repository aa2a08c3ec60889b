#include "kernels/runtime/opencl/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <stdexcept>

namespace warpmark::opencl {
namespace {

const SourceFile* find_file(std::string_view path) {
  const auto found = std::ranges::find(embedded_sources(), path, &SourceFile::path);
  return found == embedded_sources().end() ? nullptr : &*found;
}

/// Other includes stay as they are: they lie in branches that only C++ takes.
// NOLINTNEXTLINE(misc-no-recursion)
void append_file(const SourceFile& file, std::string& text) {
  constexpr std::string_view kInclude = "#include \"";
  text += fmt::format("#line 1 \"{}\"\n", file.path);
  int number = 0;
  for (const auto characters : std::views::split(file.text, '\n')) {
    const std::string_view line(characters.begin(), characters.end());
    ++number;
    const std::string_view rest = line.starts_with(kInclude) ? line.substr(kInclude.size()) : "";
    if (const SourceFile* included = find_file(rest.substr(0, rest.find('"')))) {
      append_file(*included, text);
      text += fmt::format("#line {} \"{}\"\n", number + 1, file.path);
    } else {
      text.append(line).push_back('\n');
    }
  }
}

}  // namespace

std::string program_text(std::string_view path) {
  std::string text;
  for (const std::string_view each : {std::string_view("kernels/runtime/launchers/opencl.cl"), path}) {
    const SourceFile* file = find_file(each);
    if (file == nullptr) throw std::logic_error(fmt::format("{} was not embedded", each));
    append_file(*file, text);
  }
  return text;
}

std::string_view file_of_routine(std::string_view name) {
  const std::string definition = fmt::format("WARPMARK_KERNEL({})", name);
  std::string_view by_family;
  for (const SourceFile& file : embedded_sources()) {
    if (!file.path.ends_with(".cl")) continue;
    if (file.text.find(definition) != std::string_view::npos) return file.path;
    if (name.starts_with(std::filesystem::path(file.path).parent_path().filename().string()))
      by_family = file.path;
  }
  if (by_family.empty()) throw std::logic_error(fmt::format("no .cl file defines the kernel {}", name));
  return by_family;
}

}  // namespace warpmark::opencl
