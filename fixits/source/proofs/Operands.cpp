// What most rewrites ask of the code that they move.

#include "fixits/source/proofs/Preconditions.h"
#include "lint/targets/TorchFunctions.h"

namespace tidy::source {
namespace {

/// Names the value from which the uncertainty comes.
std::string doubtAboutTensor(const Code &code) {
  if (code.kind == Code::Call && code.form != Code::Function)
    for (const Code *operand : code.children)
      if (operand->value.kind == Certain::Anything && operand->text != "self")
        return doubtAboutTensor(*operand);
  const bool canBeAnnotated = code.kind == Code::Use && code.isPrivate;
  return fmt::format("`{}` may be `None`, a number or a NumPy array{}", code.text,
                     canBeAnnotated ? ", as no annotation makes it a `torch.Tensor`" : "");
}

bool isElementwise(const Code &code) {
  return code.kind == Code::Call && code.value.isTensor() &&
         torchFunction(code.name).has(Trait::Elementwise);
}

bool isMadeFrom(const Code &code, StringRef variable) {
  if (code.kind == Code::Use)
    return code.variable->name == variable && code.isPrivate && code.value.isTensor();
  return isElementwise(code) &&
         llvm::any_of(code.children, [&](const Code *each) { return isMadeFrom(*each, variable); });
}

} // namespace

void proveTensor(Proof &proof, const Code &code) {
  proof.settle(Precondition::Tensors, code.value.isTensor() ? "" : doubtAboutTensor(code));
}

void proveRepeatable(Proof &proof, const Code &code) {
  const Code *found = proof.routine.findWithin(code, [](const Code &part) {
    return part.effect != Change::None || part.kind == Code::Assign ||
           (part.kind == Code::Call && torchFunction(part.name).has(Trait::Random));
  });
  if (!found)
    return proof.settle(Precondition::NoSideEffects);
  const bool isUnknownMethod =
      found->kind == Code::Call && found->form == Code::Method && !(*found)[0].value.isTensor();
  proof.settle(
      Precondition::NoSideEffects,
      isUnknownMethod
          ? doubtAboutTensor((*found)[0])
          : fmt::format("`{}` may have side effects, and now runs twice or at another time",
                        found->text));
}

void proveReadsCannotThrow(Proof &proof, const Code &code) {
  const Code *read = proof.routine.findWithin(code, [](const Code &part) {
    return part.truncates && part[0].value.types.has(DTypes::floats());
  });
  proof.settle(
      Precondition::KeepsErrors,
      read ? fmt::format("`{}` throws on NaN, and the fix loses that exception", read->text) : "");
}

const Code *catcherAround(const Code &code) {
  const Code *above = code.parent;
  while (above && !above->catches)
    above = above->parent;
  return above;
}

void proveDeviceOfInput(Proof &proof, const Code &made, StringRef variable, bool isOnlyInput) {
  bool isCombined = false;
  for (const Code *part = &made; part->value.isTensor() && isElementwise(*part->parent);
       part = part->parent)
    isCombined |= llvm::any_of(part->parent->children, [&](const Code *other) {
      return other != part && isMadeFrom(*other, variable);
    });
  proof.settle(Precondition::SameDevice,
               isCombined && isOnlyInput
                   ? ""
                   : fmt::format("`{}` may be on the host, or on another device", variable));
}

std::string doubtAboutDevice(StringRef variable) {
  return fmt::format("`{}` may be the CPU, or another device than the GPU that this code ran on",
                     variable);
}

} // namespace tidy::source
