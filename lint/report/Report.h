// The formats in which `check` reports.
#pragma once

#include "lint/findings/Finding.h"

#include "llvm/Support/raw_ostream.h"

namespace llvm::json {
class OStream;
} // namespace llvm::json

namespace tidy {

struct Report {
  std::vector<FileReport> files;
  /// What a folder holds that was not looked into. Each has the reason as its `error`.
  std::vector<FileReport> skipped;
  /// How many findings `--fix` has removed.
  size_t fixed = 0;
  /// How many findings in source code a baseline hides, although `--fix` would fix them.
  size_t fixableInBaseline = 0;
  /// The revision of `--since`, as it was written.
  std::string since;
  /// The command for the user to run next, quoted for a shell.
  std::string nextCommand;
  /// The text report, if JSON is to hold it too.
  std::string text;
};

/// Both text formats use colour if the stream has it enabled.
void writeText(const Report &report, llvm::raw_ostream &out);
void writeConcise(const Report &report, llvm::raw_ostream &out);
void writeJson(const Report &report, llvm::raw_ostream &out);
void writeSarif(const Report &report, llvm::raw_ostream &out);
void writeGithub(const Report &report, llvm::raw_ostream &out);
/// One file that loads nothing and runs no script. It shows the advice that the files carry.
void writeHtml(const Report &report, llvm::raw_ostream &out);
/// With further keys before the files and findings.
void writeJsonWith(const Report &report, llvm::raw_ostream &out,
                   llvm::function_ref<void(llvm::json::OStream &)> writeMore);

/// For each target, the worst over the whole run, with what was not checked as `unknown`.
Verdicts verdictsOf(const Report &report);
/// "node `a` and 2 more, in module `pool`"; empty if the finding has no node.
std::string placeOf(const Finding &finding);
/// Each distinct behaviour, with "on" and the targets that share it.
std::vector<std::pair<const Behaviour *, std::string>> groupImpacts(const Finding &finding);
/// The finding for a format that shows its file and line apart.
std::vector<std::string> plainLinesOf(const Finding &finding);
/// The column, in characters from 1, that lies so many bytes after the location's start.
size_t characterColumn(const Location &location, unsigned bytesFurther);

} // namespace tidy
