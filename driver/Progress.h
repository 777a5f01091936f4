// One line on a terminal that says what a long run is doing.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace tidy {

/// It appears after half a second, on standard error, and is wiped at the end.
class Progress {
public:
  /// With a total, the line counts the steps.
  explicit Progress(size_t total = 0);
  Progress(const Progress &) = delete;
  ~Progress();

  /// From any thread.
  void start(std::string step);

private:
  void keepShowing();

  size_t total;
  std::mutex mutex;
  std::condition_variable hasEnded;
  bool isOver = false;
  size_t started = 0;
  std::string current;
  std::thread painter;
};

} // namespace tidy
