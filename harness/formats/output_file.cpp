#include "harness/formats/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

Descriptor open_nameless(const std::filesystem::path& beside) {
  return Descriptor(open(absolute(beside).parent_path().c_str(), O_WRONLY | O_CLOEXEC | O_TMPFILE, 0666));
}

bool give_name(const Descriptor& file, const std::filesystem::path& name) {
  const std::string handle = fmt::format("/proc/self/fd/{}", file.get());
  return linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool is_same_place(const std::filesystem::path& first, const std::filesystem::path& second) {
  std::error_code absent;
  if (exists(first, absent)) return equivalent(first, second, absent);
  return weakly_canonical(absolute(first)) == weakly_canonical(absolute(second));
}

}  // namespace

OutputFile::OutputFile(const std::filesystem::path& path) : path_(path) {
  if (std::error_code absent; equivalent(path, "/dev/stdout", absent)) {
    // Replacing the file behind a redirection would lose what it already holds.
    file_ = Descriptor(dup(STDOUT_FILENO));
  } else if (exists(path) && (!is_regular_file(path) || access(path.c_str(), W_OK) != 0)) {
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    // Following a link first replaces the file that it points to, not the link.
    path_ = weakly_canonical(path);
    temporary_ = fmt::format("{}.{}.partial", path_.string(), getpid());
    // A file without a name vanishes even if the process is killed. A trial shows whether it can get one
    // later.
    is_nameless_ = give_name(open_nameless(path_), temporary_) && unlink(temporary_.c_str()) == 0;
    file_ = is_nameless_
                ? open_nameless(path_)
                : Descriptor(open(temporary_.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666));
  }
  if (file_.get() < 0) fail();
  if (!temporary_.empty() && exists(path_))
    fchmod(file_.get(), static_cast<mode_t>(status(path_).permissions()));
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0) fail();
    bytes.remove_prefix(written);
  }
}

void OutputFile::write(std::string_view bytes) {
  if (pending_.size() + bytes.size() <= kFlushBytes) return pending_.append(bytes);
  flush();
  send(bytes);
}

void OutputFile::rewrite_start(std::string_view bytes) {
  flush();
  if (pwrite(file_.get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) fail();
}

void OutputFile::flush() {
  send({pending_.data(), pending_.size()});
  pending_.clear();
}

void OutputFile::commit() {
  flush();
  if (temporary_.empty()) return;
  if (fdatasync(file_.get()) != 0 || (is_nameless_ && !give_name(file_, temporary_))) fail();
  if (::rename(temporary_.c_str(), path_.c_str()) != 0) fail();
  temporary_.clear();
}

void OutputFile::fail() const {
  throw InputError("{}: cannot be written: {}", path_.string(), std::generic_category().message(errno));
}

std::string csv_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",;\"\t\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

void require_different_files(const std::filesystem::path& output, const std::filesystem::path& source) {
  if (is_same_place(output, source)) {
    throw InputError("{}: the output would replace the file that is being read", output.string());
  }
}

void require_distinct_outputs(std::initializer_list<std::optional<std::filesystem::path>> outputs) {
  std::vector<std::filesystem::path> taken;
  for (const auto& output : outputs) {
    if (!output) continue;
    if (std::ranges::any_of(taken, [&](const auto& other) { return is_same_place(*output, other); }))
      throw InputError("{}: two outputs cannot go to one file", output->string());
    taken.push_back(*output);
  }
}

}  // namespace warpmark
