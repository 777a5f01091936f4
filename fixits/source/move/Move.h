// One step of a move from CUDA to a backend. A step swaps a name for its counterpart and leaves the
// code around it, so that steps can be taken in any order, and the program's own choices survive.
#pragma once

#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {

/// The text of the device function, in a file that has this name for torch. With none, it imports
/// torch itself.
std::string deviceFunctionText(StringRef torch);

class Move : public FixBuilder {
public:
  Move(const Analysis &analysis, const Node &anchor, const FrameworkFacts &backend);

  const FrameworkFacts &backend;

  /// The accelerator, as a device and as the name of its type.
  std::string device(StringRef index = "");
  std::string deviceType();
  /// For what a function of CUDA was given as its device: a number, a device or nothing.
  std::string deviceFrom(const Node &given);
  std::string processGroup();
  /// A conditional on the `is_available` of this module.
  std::string ifAvailable(StringRef module, StringRef value, StringRef otherwise);
  /// A string, in the file's own quotes.
  std::string literal(StringRef contents) const;
  /// A pattern of a limit, for this call.
  std::string written(StringRef pattern, const Node &call);

  /// Makes a test for CUDA hold on the backend too.
  void widen(const Node &test);
  /// Keeps a statement from running where there is no accelerator.
  void guard(const Node &statement);
  /// For new text that is a comparison or, if `isChoice`, a conditional.
  void replaceLoosely(const Node &node, const std::string &replacement, bool isChoice = false);

private:
  void defineDeviceFunction();
  void widenComparison(const Node &test, const Node &compared);
  void widenAvailability(const Node &test);
};

/// In Calls.cpp.
void replaceCall(Move &fix, const Node &call, const Limit &limit);

} // namespace tidy::source
