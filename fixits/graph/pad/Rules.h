// Every operator that padding can pass through, filed by how its axes relate.
#pragma once

#include "fixits/graph/pad/PadStep.h"

#include "llvm/ADT/StringMap.h"

namespace tidy {

using Rewrite = std::function<void(PadStep &)>;

struct PadRule {
  enum Use : uint8_t {
    /// Only where a size varies. Elsewhere the node is copied.
    IfNeeded,
    /// Static compilers refuse the operator itself.
    UnlessLeftAlone,
    Always,
  };

  Rewrite rewrite;
  Use use = IfNeeded;
  /// Whether the values of an input decide a size.
  bool readsSizes = false;
  /// Whether some values make the operator fail, so that it needs `PadStep::defused`.
  bool guardsInputs = false;
};

class PadRules {
public:
  static const PadRules &get();

  const PadRule *find(llvm::StringRef qualifiedType) const;
  /// `names` is separated by spaces.
  void add(llvm::StringRef names, const PadRule &rule, llvm::StringRef domain = "");

private:
  PadRules();
  llvm::StringMap<PadRule> rules;
};

inline constexpr llvm::StringRef runtimeDomain = "com.microsoft";

// What one family lends to others.

/// At no cost where it can, and otherwise by one gather over the axes that change.
Padded reshaped(const PadStep &step, const Padded &tensor, const Shape &sizes);
Padded joined(const PadStep &step, std::vector<Padded> parts, size_t axis, const Shape &sizes);
Padded sliced(const PadStep &step, const Padded &tensor, size_t axis, Expr start, Expr size);
/// The axis of `count` elements that a mask selects. It gives the count its value.
Axis selectedAxis(const PadStep &step, Expr count, Wire mask);
/// Gives as the first result those of the candidates along an axis that the mask selects.
void giveSelected(PadStep &step, Padded candidates, size_t axis, Wire mask);
/// Over the real elements, in float32 at least, with the axes kept.
Wire meanOver(const Padded &tensor, llvm::ArrayRef<int64_t> axes);

// One function for each family, in the file of that name in rules/.
void addBranchRules(PadRules &rules);
void addContractRules(PadRules &rules);
void addElementwiseRules(PadRules &rules);
void addGatherRules(PadRules &rules);
void addGenerateRules(PadRules &rules);
void addLoopRules(PadRules &rules);
void addNormalizeRules(PadRules &rules);
void addRecurrentRules(PadRules &rules);
void addReduceRules(PadRules &rules);
void addRegroupRules(PadRules &rules);
void addResampleRules(PadRules &rules);
void addScanRules(PadRules &rules);
void addSelectRules(PadRules &rules);
void addSequenceRules(PadRules &rules);
void addSliceRules(PadRules &rules);
void addSuppressRules(PadRules &rules);
void addWindowRules(PadRules &rules);

} // namespace tidy
