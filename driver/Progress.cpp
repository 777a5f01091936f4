#include "driver/Progress.h"

#include "lint/support/Text.h"

#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

namespace tidy {

using namespace std::chrono_literals;

Progress::Progress(size_t total) : total(total) {
  if (llvm::sys::Process::StandardErrIsDisplayed() &&
      llvm::sys::Process::GetEnv("TERM").value_or("dumb") != "dumb")
    painter = std::thread(&Progress::keepShowing, this);
}

Progress::~Progress() {
  if (!painter.joinable())
    return;
  {
    const std::scoped_lock lock(mutex);
    isOver = true;
  }
  hasEnded.notify_one();
  painter.join();
}

void Progress::start(std::string step) {
  const std::scoped_lock lock(mutex);
  ++started;
  current = std::move(step);
}

void Progress::keepShowing() {
  constexpr llvm::StringRef wipe = "\r\x1b[K";
  // A line that wrapped could not be wiped, so the terminal is told to cut it off.
  constexpr llvm::StringRef stopWrapping = "\x1b[?7l";
  constexpr llvm::StringRef wrapAgain = "\x1b[?7h";
  const auto began = std::chrono::steady_clock::now();
  bool isShown = false;
  std::unique_lock lock(mutex);
  for (; !hasEnded.wait_for(lock, isShown ? 200ms : 500ms, [&] { return isOver; }); isShown = true)
    llvm::errs() << fmt::format(
        "{}{}{} s {}{}{}", wipe, stopWrapping, (std::chrono::steady_clock::now() - began) / 1s,
        total > 1 ? fmt::format("[{}/{}] ", started, total) : "", printable(current), wrapAgain);
  if (isShown)
    llvm::errs() << wipe;
}

} // namespace tidy
