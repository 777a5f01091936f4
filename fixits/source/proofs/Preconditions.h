// The proofs that the fixes of C++ and of Python share. Each settles the preconditions that it
// names.
#pragma once

#include "fixits/source/proofs/Proof.h"

namespace tidy::source {

// Operands.cpp.
/// Tensors.
void proveTensor(Proof &proof, const Code &code);
/// NoSideEffects, random draws included.
void proveRepeatable(Proof &proof, const Code &code);
/// KeepsErrors, for code whose reads of a tensor are dropped, or no longer always run.
void proveReadsCannotThrow(Proof &proof, const Code &code);
/// The innermost region around the code that may stop an exception; else null.
const Code *catcherAround(const Code &code);
/// SameDevice, for a tensor that is now made where this input is. That holds if the two are then
/// combined element by element, which works only on one device. Among several inputs, one may be a
/// number on the host, which combines with any.
void proveDeviceOfInput(Proof &proof, const Code &made, StringRef variable, bool isOnlyInput);
/// Of a variable that is not known to name the accelerator.
std::string doubtAboutDevice(StringRef variable);

// Select.cpp: a branch becomes `where`.
struct Branch {
  const Code &whole;
  const Code &test;
  const Code &whenTrue;
  /// Null where the variable that `whenTrue` is assigned to keeps its value.
  const Code *whenFalse;
  bool returns;
};
/// All of `Claim::Select` but ExactTest and the tensors in the test.
void proveSelect(Proof &proof, const Branch &branch);
/// Tensors and ExactTest, for a tensor whose one element is tested against zero.
void proveTruthTest(Proof &proof, const Code &tensor);
/// ExactTest, for a tensor of these types against a host number.
void proveComparison(Proof &proof, DTypes tensor, const Code &number);
/// ExactTest, for one tensor against another.
void proveComparison(Proof &proof, DTypes one, DTypes other);
/// What it means that this call now runs whichever arm is taken. `text` names it in a refusal.
void judgeUntakenCall(Proof &proof, StringRef name, StringRef text, size_t operands,
                      std::optional<double> second);
void judgeUntakenModule(Proof &proof);
/// Refuses an arm that ends in this function, if its shape need not be its operand's.
void judgeLastCall(Proof &proof, StringRef name);

// Mask.cpp: a selection keeps the full shape.
/// Tensors and BooleanMask. `masked_select` takes no other mask, but an index does.
void proveMask(Proof &proof, const Code &tensor, const Code &mask, bool isIndex);
/// The same for `target[mask] = value`, whose parts the rewrite may evaluate again.
void proveMaskedWrite(Proof &proof, const Code &target, const Code &mask, const Code &value);
/// SameElements, ValueFits, NoOverlap and KeepsErrors, for `masked_fill_`.
void proveFill(Proof &proof, const Code &target, const Code &mask, const Code &number);
/// The same for `copy_` of a `where`. `values` has no axes, or is what the mask selected from.
void proveCopy(Proof &proof, const Code &target, const Code &mask, const Code &values,
               bool isConverted);
/// Whether `where` gives the values the type that a write to the target would.
bool promotesToTarget(const Certain &target, const Certain &values);

// Defer.cpp: a read is put off.
/// All of `Claim::Total`. The tensor that takes the total's place is int64 or float32. The
/// fix brings the total up to date in the handlers of so many `try` statements around the loop.
void proveTotal(Proof &proof, const Code &addition, const Code &loop, bool isInteger, size_t tries);
/// All of `Claim::MovedRead`, for an assignment that moves to just after `guard` is evaluated.
void proveMovedRead(Proof &proof, const Code &assignment, const Code &guard);

} // namespace tidy::source
