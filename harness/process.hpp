// Runs other programs. No shell is involved, so arguments stay text.
#pragma once

#include <spawn.h>

#include <filesystem>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/runtime/descriptor.hpp"

namespace warpmark {

struct Command {
  std::vector<std::string> words;
  /// By default the current one.
  std::filesystem::path folder{};
  double timeout_seconds = std::numeric_limits<double>::infinity();
};

struct Completed {
  /// As a shell gives it: 127 if the program could not be started, and 128 plus the number of a fatal signal.
  int status = 0;
  bool timed_out = false;
  std::string output{};
  std::string errors{};

  /// The end of what it said, for a message.
  [[nodiscard]] std::string last_words() const;
};

/// Starts a program in a process group of its own, where Ctrl-C does not reach it. Returns -1 and sets
/// `errno` if it cannot.
pid_t spawn(const char* program, std::vector<std::string> words,
            const posix_spawn_file_actions_t* actions = nullptr);

/// At the time-out, the program and all that it started are killed.
Completed run_command(const Command& command);

/// A file in memory that a child process can open by name.
class Exchange {
 public:
  Exchange();
  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::string text() const;

 private:
  Descriptor file_;
};

/// Ctrl-C or a request to end, met during `run_command`. It unwinds the stack, so that owners can clean up.
class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(int number) : std::runtime_error("interrupted"), signal(number) {}
  int signal;
};

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace warpmark
