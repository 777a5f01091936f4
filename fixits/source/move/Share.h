// Each fix of a move brings its file the function for devices, so that it stands alone in an editor
// or a hook. After a run over a project, the files that can import one copy do so.
#pragma once

#include "lint/findings/Fix.h"
#include "passes/source/link/Program.h"

#include <map>

namespace tidy::source {

struct SharedFunction {
  /// The module that has the one copy, and its text; that is empty if the project has it already.
  std::string path;
  std::string text;
  /// By file.
  std::map<std::string, std::vector<Edit>> edits;
};

/// Whether a fix has put the function into a text that lacked it.
bool gainsDeviceFunction(StringRef before, StringRef after);
/// For these files, which have gained it. It needs a stack of `stackBytes`.
std::vector<SharedFunction> shareDeviceFunction(const Program &program,
                                                ArrayRef<std::string> paths);

} // namespace tidy::source
