#pragma once

#include <filesystem>
#include <list>
#include <string>
#include <vector>

#include "harness/formats/output_file.hpp"

namespace warpmark {

/// Where `solve --output` puts the whole answer: one file, or a folder of them. No file takes its name until
/// all are written.
class Output {
 public:
  /// Throws an `InputError` at once if the place cannot be written. `sources` are never replaced.
  Output(std::filesystem::path path, bool is_folder, std::vector<std::filesystem::path> sources);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  OutputFile& file() { return files_.front(); }
  /// A new file in the folder.
  OutputFile& file(const std::string& name) { return add(path_ / name); }
  /// Whether the one file's name asks for NumPy's format.
  [[nodiscard]] bool is_npy() const { return path_.extension() == ".npy" || path_.extension() == ".NPY"; }

  void commit();

 private:
  OutputFile& add(const std::filesystem::path& path);

  std::filesystem::path path_;
  std::vector<std::filesystem::path> sources_;
  std::list<OutputFile> files_;
  bool made_folder_ = false;
};

}  // namespace warpmark
