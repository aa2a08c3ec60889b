#pragma once

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <string>

namespace warpmark::cli {

/// On standard error: a bar on a terminal, and otherwise a line for each new activity.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (on_terminal_) std::fputs("\r\033[K", stderr);
  }

  void show(double done, const std::string& activity) {
    constexpr int kBar = 20;
    if (on_terminal_) {
      winsize window{};
      ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
      const std::string line =
          fmt::format("[{:<{}}] {:3.0f}% {}", std::string(static_cast<int>(done * kBar), '#'), kBar,
                      100 * done, activity);
      std::fputs(fmt::format("\r\033[K{:.{}}", line, window.ws_col > 0 ? window.ws_col - 1 : 79).c_str(),
                 stderr);
    } else if (activity != last_) {
      std::fputs(fmt::format("[{:3.0f}%] {}\n", 100 * done, activity).c_str(), stderr);
    }
    last_ = activity;
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) == 1;
  std::string last_;
};

}  // namespace warpmark::cli
