// When `where` and `masked_fill_` do what a selection by a mask did.

#include "fixits/source/proofs/Preconditions.h"
#include "passes/source/certain/Operations.h"

namespace tidy::source {
namespace {

/// Whether the target may hold integers of a type that the values do not have.
bool mayBeNarrowed(const Code &values, const Code &target) {
  const DTypes integers = (target.value.types & DTypes::integers()) - DType::Bool;
  return llvm::any_of(integers.list(), [&](DType type) {
    const DTypes given =
        target.kind == Code::Use ? typesGiven(values, target.variable, type) : values.value.types;
    return !(given - DType::Bool).isWithin(type);
  });
}

} // namespace

void proveMask(Proof &proof, const Code &tensor, const Code &mask, bool isIndex) {
  proveTensor(proof, tensor);
  proveTensor(proof, mask);
  proof.settle(
      Precondition::BooleanMask,
      isIndex && mask.value.types != DType::Bool
          ? fmt::format("`{}` may hold no booleans, and then it picks by position", mask.text)
          : "");
}

void proveMaskedWrite(Proof &proof, const Code &target, const Code &mask, const Code &value) {
  proveMask(proof, target, mask, /*isIndex=*/true);
  for (const Code *part : {&target, &mask, &value})
    proveRepeatable(proof, *part);
}

void proveFill(Proof &proof, const Code &target, const Code &mask, const Code &number) {
  proof.settle(Precondition::SameElements);
  proof.settle(Precondition::KeepsErrors);
  // Both forms treat an integer out of range alike, but an index lets a float become infinite.
  const std::optional<double> constant = number.value.constant;
  const bool fits =
      constant && llvm::all_of((target.value.types - DTypes::integers()).list(),
                               [&](DType type) { return isInRange(*constant, type); });
  proof.settle(
      Precondition::ValueFits,
      fits ? "" : "`masked_fill_` throws if the value is out of the range of the tensor's type");

  const bool isApart =
      mask.isTemporary() || !target.value.types.has(DType::Bool) ||
      (mask.value.isSole && !proof.routine.findWithin(target, [&](const Code &part) {
        return part.uses(mask.variable);
      }));
  proof.settle(Precondition::NoOverlap,
               isApart
                   ? ""
                   : fmt::format("`{}` may share its memory with `{}`, and change during the write",
                                 mask.text, target.text));
}

bool promotesToTarget(const Certain &target, const Certain &values) {
  return (target.isTensorOf(DTypes::floats()) && values.isTensorOf(DTypes::reals())) ||
         (target.types.isOne() && target.types == values.types);
}

void proveCopy(Proof &proof, const Code &target, const Code &mask, const Code &values,
               bool isConverted) {
  proveTensor(proof, values);
  proof.settle(Precondition::SameElements,
               values.value.hasNoAxes() || (values.value.hasShapeOf(target.value) &&
                                            mask.value.hasShapeOf(target.value))
                   ? ""
                   : "the tensor that is read must have the shape of the one that is written");
  proof.settle(
      Precondition::KeepsErrors,
      isConverted && mayBeNarrowed(values, target)
          ? fmt::format("if `{}` holds integers, the write throws on NaN or an overflow in "
                        "`{}`, and the fix loses that exception",
                        target.text, values.text)
          : "");
  proof.settle(Precondition::ValueFits,
               isConverted || promotesToTarget(target.value, values.value)
                   ? ""
                   : fmt::format("`where` may promote `{}` to the type of `{}`, which rounds it",
                                 target.text, values.text));
  proof.settle(Precondition::NoOverlap,
               target.value.isDense
                   ? ""
                   : fmt::format("`copy_` throws if `{}` comes from `expand`", target.text));
}

} // namespace tidy::source
