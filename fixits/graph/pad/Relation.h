// Brings the axes that meet in an operator into one layout.
#pragma once

#include "fixits/graph/pad/Rules.h"

namespace tidy {

struct Member {
  Padded *tensor;
  size_t axis;
};

/// Gives the members one layout, and returns it. If they broadcast, those of size 1 stay as they
/// are, and one that is 1 only in some runs is stretched.
Axis alignAxes(const PadStep &step, llvm::ArrayRef<Member> members, Expr size, bool broadcasts);

/// How an operator's axes relate, written as in "... m k, ... k n -> ... m n".
///
/// Inputs and outputs are separated by commas. Axes of one name meet, and one that no output has is
/// summed over. A name in capitals is an axis whose positions matter. `...` stands for any number
/// of axes. `_` in an input, `*` for a whole input, and any input past the list must have no
/// padding;
/// `_` in an output is packed.
class Relation {
public:
  Relation(PadStep &step, llvm::StringRef text);

  /// Puts a scalar into the padding of the axes that are summed over.
  void fillSummed(size_t input, const Operand &scalar);
  /// Runs the node on `operands`, and gives its results.
  void finish(llvm::ArrayRef<Attribute> changes = {});

  /// With a missing wire for an input that is left out.
  llvm::SmallVector<Padded, 4> operands;
  std::map<std::string, Axis> axes;

private:
  using Names = llvm::SmallVector<std::string, 4>;
  Names expand(llvm::StringRef words, size_t rank) const;
  std::optional<Expr> resultSize(const std::string &name) const;

  PadStep &step;
  llvm::SmallVector<Names, 4> inputs;
  llvm::SmallVector<Names, 1> outputs;
};

/// The whole rule for an operator with such a relation: 0 goes into what is summed over.
Rewrite related(llvm::StringRef text);
void relateAndFinish(PadStep &step, llvm::StringRef text);

/// "..., ... -> ..." for the node's numbers of inputs and outputs.
std::string elementwise(const PadStep &step);

} // namespace tidy
