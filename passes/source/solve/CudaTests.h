// The conditions that hold only on CUDA, the code that each one guards, and which of them a move to
// another device must change.
#pragma once

#include "passes/source/ir/Unit.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"

namespace tidy::source {

class CudaTests {
public:
  explicit CudaTests(const Unit &unit);

  /// The tests that must have found CUDA for this node to run.
  SmallVector<const Node *, 1> guarding(const Node &node) const;

  bool isTest(const Node &node) const { return llvm::is_contained(tests, &node); }

  struct Verdict {
    const Node *test;
    /// Without CUDA the program stops there, or its tensors go elsewhere, or it only skips extras.
    enum { Demands, Places, Skips, Unclear } role;
  };
  /// Those that are in the way of a device of this type.
  std::vector<Verdict> inTheWayOf(StringRef device) const;

private:
  void addImplied(const Node &condition, bool holds, SmallVector<const Node *, 1> &found,
                  int depth = 3) const;

  const Unit &unit;
  /// In the order of the text.
  std::vector<const Node *> tests;
  /// What each field is set to, where that has a test in it.
  llvm::StringMap<const Node *> fields;
  /// By their block: each `if` that leaves it unless there is CUDA.
  llvm::DenseMap<const Node *, SmallVector<const Node *, 1>> exits;
};

/// Whether a test asks if there is a GPU, and not where a tensor is or what a setting says.
bool asksAvailability(const Unit &unit, const Node &test);
/// Whether C++ calls a function of NVIDIA's own libraries.
bool callsCudaToolkit(const Node &call);
/// The string with which a test compares; else null.
const Node *comparedIn(const Node &test);
/// Whether the choice of which a node is a part offers this type of device too. `isGuarded` says
/// that the node runs only after a test for CUDA.
bool hasPathFor(const Unit &unit, const Node &node, StringRef device, bool isGuarded);

} // namespace tidy::source
