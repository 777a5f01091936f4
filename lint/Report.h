// The formats in which `check` reports.
#pragma once

#include "lint/Finding.h"

#include "llvm/Support/raw_ostream.h"

namespace llvm::json {
class OStream;
} // namespace llvm::json

namespace tidy {

struct Report {
  std::vector<FileReport> files;
  /// How many findings `--fix` has removed.
  size_t fixed = 0;
  /// The command for the user to run next, quoted for a shell.
  std::string nextCommand;
};

/// Both text formats use colour if the stream has it enabled.
void writeText(const Report &report, llvm::raw_ostream &out);
void writeConcise(const Report &report, llvm::raw_ostream &out);
void writeJson(const Report &report, llvm::raw_ostream &out);
/// With further keys before the files and findings.
void writeJsonWith(const Report &report, llvm::raw_ostream &out,
                   llvm::function_ref<void(llvm::json::OStream &)> writeMore);

} // namespace tidy
