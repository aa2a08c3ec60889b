#include "harness/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include "harness/measure/host.hpp"
#include "kernels/runtime/stopwatch.hpp"

namespace warpmark {
namespace {

std::atomic<int> caught_signal = 0;

/// The child has a process group of its own, which a terminal's signals do not reach.
class SignalCatcher {
 public:
  SignalCatcher() {
    for (auto& [signal, former] : handlers_) {
      former = std::signal(signal, [](int number) { caught_signal = number; });
      if (former == SIG_IGN) std::signal(signal, SIG_IGN);
    }
  }
  SignalCatcher(const SignalCatcher&) = delete;
  SignalCatcher& operator=(const SignalCatcher&) = delete;
  ~SignalCatcher() {
    for (const auto& [signal, former] : handlers_) std::signal(signal, former);
  }

 private:
  std::array<std::pair<int, sighandler_t>, 3> handlers_{{{SIGINT, {}}, {SIGTERM, {}}, {SIGHUP, {}}}};
};

}  // namespace

pid_t spawn(const char* program, std::vector<std::string> words, const posix_spawn_file_actions_t* actions) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  // A child inherits this thread's mask, and must not crowd all its threads onto one bound core.
  const cpu_set_t cores = allowed_cores();
  sched_setaffinity(0, sizeof(cores), &cores);
  pid_t child = 0;
  errno = posix_spawnp(&child, program, actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  return errno == 0 ? child : -1;
}

Completed run_command(const Command& command) {
  const Exchange output;
  const Exchange errors;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  if (!command.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  const SignalCatcher catcher;
  const pid_t child = spawn(command.words[0].c_str(), command.words, &actions);
  const std::string reason = std::generic_category().message(errno);
  posix_spawn_file_actions_destroy(&actions);
  if (child < 0) return {.status = 127, .errors = fmt::format("{}: {}", command.words[0], reason)};

  Completed done;
  int status = 0;
  for (const Stopwatch clock; waitpid(child, &status, WNOHANG) == 0;) {
    done.timed_out = clock.seconds() > command.timeout_seconds;
    if (done.timed_out || caught_signal != 0) kill(-child, SIGKILL);
    // Seldom enough not to disturb a benchmark.
    std::this_thread::sleep_for(std::chrono::duration<double>(std::clamp(clock.seconds() / 20, 0.001, 0.05)));
  }
  if (caught_signal != 0) throw Interrupted(caught_signal.exchange(0));
  done.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  done.output = output.text();
  done.errors = errors.text();
  return done;
}

std::string Completed::last_words() const {
  constexpr std::size_t kLongest = 300;
  if (timed_out) return "it timed out";
  std::string_view text = errors.empty() ? output : errors;
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  text.remove_prefix(std::max(text.rfind('\n') + 1, text.size() - std::min(text.size(), kLongest)));
  return fmt::format("exit status {}{}{}", status, text.empty() ? "" : ": ", text);
}

Exchange::Exchange() : file_(checked(memfd_create("warpmark-exchange", 0), "creating a file in memory")) {}

std::string Exchange::path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

std::string Exchange::text() const {
  std::ifstream stream(path(), std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

TemporaryFolder::TemporaryFolder() {
  std::string name = absolute(std::filesystem::temp_directory_path()) / "warpmark-XXXXXX";
  checked(mkdtemp(name.data()) == nullptr ? -1 : 0, "creating a temporary folder");
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

}  // namespace warpmark
