#pragma once

#include "harness/formats/output.hpp"
#include "harness/formats/picture.hpp"

namespace warpmark::cli {

/// Where `solve --plot` puts its figure.
class PlotFile {
 public:
  /// Throws an `InputError` at once for an unknown file type, an unwritable place or a missing Python.
  PlotFile(const std::filesystem::path& path, std::vector<std::filesystem::path> sources);

  /// `origin` ends the caption.
  void draw(const std::string& origin);

  Picture picture;

 private:
  std::string name_;
  std::string type_;
  Output output_;
  std::string python_;
};

}  // namespace warpmark::cli
