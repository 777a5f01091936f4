// Runs a rewritten model beside its original on one set of inputs, and judges the two results.
#pragma once

#include "fixits/graph/verify/Chain.h"
#include "fixits/graph/verify/Feeds.h"
#include "fixits/graph/verify/Verify.h"

#include <set>

namespace tidy {

struct Outcome {
  enum Kind : uint8_t {
    Equal,
    OriginalFails,
    OriginalTimesOut,
    OverBound,
    /// They differ, but so does the original from itself when its inputs change in the last digit.
    Unstable,
    /// They part at a node that magnifies rounding.
    Tie,
    /// They part at a node whose result on NaN is the runtime's accident.
    OpenOnNaN,
    /// The runtime has planned its memory for one size of axes that share a name.
    NamesakesDiffer,
    Faulty,
  };
  Kind kind = Equal;
  /// What went wrong. Where the original fails, it is ONNX Runtime's message as it came.
  Refusal detail;
  /// If they are equal: the largest error of each output, and those that held more than NaN.
  std::map<std::string, double> errors;
  std::set<std::string> meaningful;
  bool hasElements = false;
};

class Comparison {
public:
  Comparison(const Runnable &original, llvm::ArrayRef<Runnable> result, const Feeds &feeds,
             double tolerance)
      : before(original.path), after(result), original(*original.analysis),
        rewritten(*result.front().analysis), originalPath(original.path), feeds(feeds),
        tolerance(tolerance) {}

  /// `occasion` names the inputs in messages, as in "seq=7".
  Outcome run(const Lengths &lengths, const Arrays &inputs, const std::string &occasion);

  Runtime before;
  Chain after;

private:
  std::string sizeFault(const std::string &output, const Lengths &lengths, const Arrays &wanted,
                        const Arrays &got) const;
  std::optional<double> driftAt(Arrays inputs, const std::string &name, const Array &output,
                                llvm::ArrayRef<size_t> elements);

  const ShapeAnalysis &original;
  const ShapeAnalysis &rewritten;
  std::string originalPath;
  const Feeds &feeds;
  double tolerance;
  size_t turn = 0;
};

/// ONNX Runtime's message between two texts of ours, with the node that it names.
Refusal runtimeFailure(llvm::StringRef prefix, llvm::StringRef message,
                       llvm::StringRef suffix = "");

} // namespace tidy
