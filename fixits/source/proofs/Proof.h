// Decides how safe a fix of source code is. A fix is unsafe unless it makes a claim, and each of
// that claim's preconditions is proved.
#pragma once

#include "lint/findings/Fix.h"
#include "lint/support/Text.h"
#include "passes/source/certain/Routine.h"

#include "llvm/ADT/SmallSet.h"

namespace tidy::source {

/// Proof.cpp says what each one means.
enum class Precondition : uint8_t {
  Tensors,
  NoSideEffects,
  ExactTest,
  HarmlessArms,
  OneType,
  NoAlias,
  SameMode,
  KeepsErrors,
  BooleanMask,
  SameElements,
  ValueFits,
  NoOverlap,
  Unobserved,
  Uncaught,
  SameSum,
  InputsUnchanged,
  SameDevice,
  TakesDevice,
  Installed,
  SameArguments,
};

/// The kinds of fix that can be safe. Proof.cpp lists the preconditions of each.
enum class Claim : uint8_t {
  Select,
  MaskedSum,
  MaskedWrite,
  AnyForCount,
  Total,
  MovedRead,
  Device,
  NewName,
};

class Proof {
public:
  explicit Proof(const Routine &routine) : routine(routine) {}

  const Routine &routine;

  /// Records that a precondition was looked into: it holds, unless there is a doubt. A doubt says
  /// what may change.
  void settle(Precondition precondition, const std::string &doubt = "");
  /// A way in which the fix changes the program, whatever else is proved.
  void risk(const std::string &reason);
  Fix refuse(const std::string &reason);

protected:
  bool isRefused() const { return !refusal.empty(); }
  Fix conclude(const std::string &title, std::optional<Claim> claim, std::vector<Edit> edits) const;

private:
  llvm::SmallSet<Precondition, 8> settled;
  std::vector<std::string> risks;
  std::string refusal;
};

} // namespace tidy::source
