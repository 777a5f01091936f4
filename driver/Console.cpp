#include "driver/Console.h"

#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

namespace tidy {
namespace {

bool wantsColour(const Options &options, const llvm::raw_ostream &out) {
  if (options.colour != "auto")
    return options.colour == "always";
  return out.has_colors() && llvm::sys::Process::GetEnv("NO_COLOR").value_or("").empty();
}

/// An error that is left in a stream aborts the program when the stream is destroyed.
llvm::Error writeTo(llvm::raw_fd_ostream &out, const Options &options,
                    llvm::function_ref<void(llvm::raw_ostream &)> write) {
  out.enable_colors(wantsColour(options, out));
  write(out);
  out.flush();
  std::error_code error = out.error();
  out.clear_error();
  return llvm::errorCodeToError(error);
}

llvm::Error writeFile(const Options &options, llvm::function_ref<void(llvm::raw_ostream &)> write) {
  namespace fs = llvm::sys::fs;
  // A device or a pipe must be written, not replaced.
  if (fs::exists(options.output) && !fs::is_regular_file(options.output)) {
    std::error_code error;
    llvm::raw_fd_ostream out(options.output, error);
    return error ? llvm::errorCodeToError(error) : writeTo(out, options, write);
  }
  std::string text;
  llvm::raw_string_ostream out(text);
  out.enable_colors(wantsColour(options, out));
  write(out);
  return replaceFile(options.output, text);
}

void printLabelled(const Options &options, llvm::raw_ostream::Colors colour, llvm::StringRef label,
                   llvm::StringRef message) {
  llvm::raw_ostream &out = llvm::errs();
  out.enable_colors(wantsColour(options, out));
  out.changeColor(colour, /*Bold=*/true) << label;
  out.resetColor() << ": " << printable(message) << '\n';
}

} // namespace

bool reportsToConsole(const Options &options) {
  // If the shell has sent that to a file, replacing the file would lose what it holds.
  return llvm::is_contained({"-", "/dev/stdout", "/dev/fd/1"}, options.output);
}

llvm::Error writeReport(const Options &options,
                        llvm::function_ref<void(llvm::raw_ostream &)> write) {
  const bool isStandard = reportsToConsole(options);
  if (llvm::Error error =
          isStandard ? writeTo(llvm::outs(), options, write) : writeFile(options, write))
    return makeError("cannot write {}: {}", isStandard ? "the report" : options.output,
                     llvm::toString(std::move(error)));
  return llvm::Error::success();
}

void printError(const Options &options, llvm::StringRef message) {
  printLabelled(options, llvm::raw_ostream::RED, "error", message);
}

void printNote(const Options &options, llvm::StringRef message) {
  printLabelled(options, llvm::raw_ostream::CYAN, "note", message);
}

} // namespace tidy
