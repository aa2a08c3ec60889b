#include "harness/formats/output.hpp"

#include "kernels/runtime/errors.hpp"

namespace warpmark {

Output::Output(std::filesystem::path path, bool is_folder, std::vector<std::filesystem::path> sources)
    : path_(std::move(path)), sources_(std::move(sources)) {
  if (!is_folder) {
    add(path_);
    return;
  }
  std::error_code error;
  made_folder_ = create_directories(path_, error);
  if (!error && access(path_.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) throw InputError("{}: cannot be written as a folder: {}", path_.string(), error.message());
}

Output::~Output() {
  files_.clear();
  // This takes effect only if a failure has left the folder empty.
  if (made_folder_) rmdir(path_.c_str());
}

OutputFile& Output::add(const std::filesystem::path& path) {
  for (const std::filesystem::path& source : sources_) require_different_files(path, source);
  return files_.emplace_back(path);
}

void Output::commit() {
  for (OutputFile& each : files_) each.flush();
  for (OutputFile& each : files_) each.commit();
}

}  // namespace warpmark
