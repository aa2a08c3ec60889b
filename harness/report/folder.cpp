#include "harness/report/folder.hpp"

#include <fstream>
#include <set>

#include "harness/digest.hpp"
#include "harness/formats/output_file.hpp"
#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/mapped_file.hpp"

namespace warpmark::report {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kListName = ".warpmark-report";

void write_csv(const Json& rows, const fs::path& path) {
  Names columns;
  for (const Json& row : rows) {
    for (const auto& item : row.items()) {
      if (!item.value().is_structured() && std::ranges::count(columns, item.key()) == 0)
        columns.push_back(item.key());
    }
  }
  OutputFile file(path);
  const auto write_line = [&](const auto& cell) {
    for (const std::string& column : columns)
      file.write(cell(column) + (&column == &columns.back() ? "\n" : ","));
  };
  write_line(csv_cell);
  for (const Json& row : rows) {
    write_line([&](const std::string& column) {
      const Json& value = member(row, column.c_str());
      if (value.is_number_float()) return fmt::format("{:.10g}", value.get<double>());
      return value.is_string() ? csv_cell(valid_utf8(plain_text(value)))
             : value.is_null() ? ""
                               : value.dump();
    });
  }
  file.commit();
}

/// Each line of the list is a digest and a name, so that a file that the user has edited is theirs.
using List = std::set<std::string>;

std::string line_for(const fs::path& file) {
  return fmt::format("{} {}", digest_of(file), file.filename().string());
}

void write_list(const List& list, const fs::path& folder) {
  OutputFile file(folder / kListName);
  for (const std::string& line : list) file.write(line + "\n");
  file.commit();
}

std::set<fs::path> own_files(const fs::path& folder) {
  std::set<fs::path> files;
  std::ifstream list(folder / kListName);
  for (std::string line; std::getline(list, line);) {
    const fs::path file = folder / fs::path(line.substr(line.find(' ') + 1)).filename();
    if (is_regular_file(symlink_status(file)) && file_size(file) > 0 && line_for(file) == line)
      files.insert(file);
  }
  return files;
}

}  // namespace

void write_csv_files(const Json& document, const fs::path& folder) {
  for (const auto& figure : document["figures"].items())
    write_csv(figure.value()["rows"], folder / (figure.key() + ".csv"));
  for (const auto& table : document["tables"].items())
    write_csv(table.value(), folder / (table.key() + ".csv"));
}

Names publish(const fs::path& finished, const fs::path& folder) {
  if (exists(folder) && !is_directory(folder)) throw InputError("{}: not a folder", folder.string());
  std::set<fs::path> stale = own_files(folder);
  const std::set<fs::path> sources(fs::directory_iterator(finished), {});
  List after;
  Names taken;
  for (const fs::path& source : sources) {
    const fs::path target = folder / source.filename();
    if (exists(symlink_status(target)) && !stale.contains(target)) taken.push_back(target);
    after.insert(line_for(source));
  }
  if (!taken.empty()) {
    throw InputError(
        "{}{} would be replaced, but is not as a report left it; move it, or choose another --output",
        taken[0], taken.size() > 1 ? fmt::format(" (and {} more)", taken.size() - 1) : "");
  }

  // Whenever this is interrupted, the list covers the files of both reports.
  List during = after;
  for (const fs::path& file : stale) during.insert(line_for(file));
  if (std::error_code error; !create_directories(folder, error) && error)
    throw InputError("{}: cannot be made: {}", folder.string(), error.message());
  write_list(during, folder);
  Names written;
  for (const fs::path& source : sources) {
    OutputFile file(written.emplace_back(folder / source.filename()));
    file.write(MappedFile(source).text());
    file.commit();
    stale.erase(written.back());
  }
  for (const fs::path& file : stale) fs::remove(file);
  write_list(after, folder);
  return written;
}

}  // namespace warpmark::report
