// When `where(c, a, b)` does what a branch did.

#include "fixits/source/proofs/Preconditions.h"
#include "lint/targets/TorchFunctions.h"
#include "passes/source/certain/Operations.h"

#include <array>
#include <cmath>
#include <functional>

namespace tidy::source {
namespace {

/// Each part is judged with all that is inside it, for each element type.
constexpr unsigned maxJudgedParts = 64;

bool isShort(const Code &code) { return code.last - code.first < maxJudgedParts; }

bool isFiniteNumber(const Code *code) {
  return code->value.constant && std::isfinite(*code->value.constant) &&
         code->value.types != DType::Bool;
}

/// A use of the one variable of which the arm is a piecewise linear function; else null. Only there
/// is the gradient of an untaken arm zero whatever the tensor holds.
const Code *soleOperandOf(const Code &arm) {
  if (arm.kind == Code::Use)
    return &arm;
  if (arm.kind != Code::Call || arm.isInPlace || arm.requested)
    return nullptr;
  const llvm::ArrayRef<Code *> operands = arm.children;
  if (isOneOf(arm.name, {"neg", "abs", "relu"}))
    return operands.size() == 1 ? soleOperandOf(arm[0]) : nullptr;
  if (isOneOf(arm.name, {"clamp", "clamp_min", "clamp_max"}))
    return operands.size() > 1 && llvm::all_of(operands.drop_front(), isFiniteNumber)
               ? soleOperandOf(arm[0])
               : nullptr;
  if (!isOneOf(arm.name, {"add", "sub", "mul", "div"}) || operands.size() != 2)
    return nullptr;
  if (isFiniteNumber(operands[1]))
    return soleOperandOf(arm[0]);
  if (isFiniteNumber(operands[0]))
    return arm.name == "div" ? nullptr : soleOperandOf(arm[1]);
  const Code *one = soleOperandOf(arm[0]);
  const Code *other = soleOperandOf(arm[1]);
  return isOneOf(arm.name, {"add", "sub"}) && one && other && one->variable == other->variable
             ? one
             : nullptr;
}

/// Whether one step of such an arm may throw, or turn a gradient of zero into NaN.
bool mayFail(const Code &call, const Slot *variable, DType type) {
  if (call.kind != Code::Call || call.value.kind == Certain::Number)
    return false;
  const bool isArithmetic = isOneOf(call.name, {"add", "sub", "mul", "div", "neg"});
  const DTypes refused = (isOneOf(call.name, {"add", "mul", "div"}) ? DTypes() : DType::Bool) |
                         (isArithmetic ? DTypes() : DTypes::complexes());
  const DTypes results = typesGiven(call, variable, type);
  return llvm::any_of(call.children, [&](const Code *operand) {
    if (!operand->value.constant)
      return typesGiven(*operand, variable, type).has(refused);
    const double number = *operand->value.constant;
    // Integers wrap in arithmetic, but a limit must fit.
    return llvm::any_of(
        (isArithmetic ? results - DTypes::integers() : results).list(), [&](DType result) {
          return !isInRange(number, result) ||
                 (call.name == "div" && (number == 0 || !isInRange(1 / number, result)));
        });
  });
}

/// Whether the tensor in this variable is no other's, and is only read once `site` has run.
bool staysUnchanged(const Routine &routine, const Code &use, const Code &site) {
  return use.kind == Code::Use && use.value.isSole &&
         !routine.findLater(site, [&](const Code &later) {
           return later.variable == use.variable && later.kind != Code::Assign && !later.isOnlyRead;
         });
}

/// For a message: unknown code may have no text of its own, or many lines.
std::string describeSwitch(const Code &code) {
  return code.text.empty() || code.text.find_first_of("\r\n") != StringRef::npos
             ? "other code"
             : fmt::format("`{}`", code.text);
}

class SelectProof {
public:
  SelectProof(Proof &proof, const Branch &branch, const Code &whenFalse)
      : proof(proof), routine(proof.routine), branch(branch), arms{&branch.whenTrue, &whenFalse} {
    const Code *holder = branch.whenTrue.parent;
    if (holder && holder->kind == Code::Branch)
      holder = holder->parent;
    if (holder && holder->kind == Code::Assign && holder->parent->kind == Code::Sequence)
      assignment = holder;
  }

  void run() {
    proveRepeatable(proof, branch.test);
    proveReadsCannotThrow(proof, branch.test);
    for (const Code *arm : arms)
      proveTensor(proof, *arm);
    const Code *first = soleOperandOf(*arms[0]);
    const Code *second = soleOperandOf(*arms[1]);
    if (first && second && first->variable == second->variable && isShort(*arms[0]) &&
        isShort(*arms[1])) {
      proveDefined(*first);
      proveForEachType(*first);
      proveNoAlias(*first);
      proveSameMode(*first);
      return;
    }
    proof.settle(Precondition::OneType, arms[0]->value.hasShapeOf(arms[1]->value)
                                            ? "the arms' types may differ, and what the untaken "
                                              "arm uses gets a zero gradient where "
                                              "it had none, or NaN if it holds a NaN or Inf"
                                            : "the arms' shapes and types may differ, and `where` "
                                              "would broadcast and promote them");
    for (const Code *arm : arms)
      if (arm->kind == Code::Use)
        proof.settle(Precondition::NoAlias, doubtAboutCopy(*arm));
  }

private:
  static std::string doubtAboutCopy(const Code &arm) {
    return fmt::format("the result is now a copy of `{}`, so a later write to it no longer changes "
                       "the original",
                       arm.text);
  }

  bool keepsOperand() const { return arms[0]->kind == Code::Use || arms[1]->kind == Code::Use; }

  /// Among the parts that run whenever the test does.
  bool isInTest(CodeTest wanted) const {
    return isShort(branch.test) && !routine.findWithin(branch.test, [](const Code &part) {
      return part.kind == Code::Branch || part.kind == Code::Region;
    }) && routine.findWithin(branch.test, wanted);
  }

  void proveDefined(const Code &operand) {
    if (!operand.value.mayBeUndefined || !keepsOperand() || isInTest([&](const Code &call) {
          return call.kind == Code::Call && call.effect == Change::None && !call.children.empty() &&
                 call[0].uses(operand.variable) && (call.value.isTensor() || call.name == "item");
        }))
      return;
    proof.settle(Precondition::Tensors,
                 fmt::format("`{}` may be undefined where it was not used, and `where` then throws",
                             operand.text));
  }

  bool hasRelu(const Code &arm) const {
    return routine.findWithin(arm, [](const Code &call) { return call.name == "relu"; });
  }

  /// A type for which the test throws never came this far.
  void proveForEachType(const Code &operand) {
    const Slot *variable = operand.variable;
    std::string harm;
    std::string promotion;
    for (DType type : operand.value.types.list()) {
      if (isInTest([&](const Code &part) {
            return part.value.kind == operand.value.kind &&
                   typesGiven(part, variable, type).empty();
          }))
        continue;
      for (const Code *arm : arms)
        if (const Code *call = routine.findWithin(
                *arm, [&](const Code &part) { return mayFail(part, variable, type); });
            call && harm.empty())
          harm = fmt::format("`{}` now always runs, and may fail if `{}` is {}", call->text,
                             operand.text, nameOf(type));
      const DTypes result = typesGiven(*arms[0], variable, type);
      if (promotion.empty() && (!result.isOne() || result != typesGiven(*arms[1], variable, type)))
        promotion =
            fmt::format("if `{}` is {} the arms' types differ{}, and `where` would promote them",
                        operand.text, nameOf(type),
                        DTypes::floats().has(type) && result.isWithin(DTypes::floats()) &&
                                (hasRelu(*arms[0]) || hasRelu(*arms[1]))
                            ? " under PyTorch/XLA's `autocast`"
                            : "");
    }
    proof.settle(Precondition::HarmlessArms, harm);
    proof.settle(Precondition::OneType, promotion);
  }

  /// A tensor that is kept keeps its gradient in any mode, but with gradients off `where` detaches
  /// it. That cannot be seen if the tensor was made in that mode, or is used only in it.
  void proveSameMode(const Code &operand) {
    proof.settle(Precondition::SameMode);
    if (!keepsOperand() || (operand.value.isSole && !operand.switcher) ||
        operand.value.types.isWithin(DTypes::integers()))
      return;
    const Code *switcher = operand.value.isSole ? operand.switcher : nullptr;
    if (assignment && assignment->effect == Change::None) {
      const Code *next = routine.findLater(branch.whole, std::mem_fn(&Code::maySwitchMode));
      const bool outlivesMode = routine.findLater(branch.whole, [&](const Code &use) {
        return use.uses(assignment->variable) && !use.isOnlyRead;
      }) || (next && routine.findLater(*next, [&](const Code &use) {
                                  return use.variable == assignment->variable;
                                }));
      if (!outlivesMode)
        return;
    }
    proof.settle(Precondition::SameMode,
                 fmt::format("`where` detaches `{}` even if the branch is not taken, where {} has "
                             "switched gradients off",
                             operand.text,
                             switcher ? describeSwitch(*switcher) : "this function or its caller"));
  }

  void proveNoAlias(const Code &operand) {
    const bool leaves = branch.returns && !catcherAround(branch.whole);
    const bool isLastUse = operand.value.isSole &&
                           (leaves || (assignment && assignment->variable == operand.variable));
    // With no write to anything, and no way out, a copy cannot be told from an alias.
    const bool isOnlyRead = assignment && assignment->effect == Change::None &&
                            !routine.findLater(branch.whole, [&](const Code &later) {
                              return later.effect != Change::None ||
                                     (later.uses(assignment->variable) && !later.isOnlyRead);
                            });
    proof.settle(Precondition::NoAlias,
                 keepsOperand() && !isLastUse && !isOnlyRead ? doubtAboutCopy(operand) : "");

    if (isLastUse || operand.value.types.isWithin(DTypes::integers()) ||
        (assignment && !keepsOperand() && staysUnchanged(routine, operand, branch.whole)))
      return;
    for (const Code *arm : arms)
      if (const Code *keeper = routine.findWithin(*arm, [](const Code &call) {
            return (call.name == "abs" || call.name.starts_with("clamp")) &&
                   call[0].kind == Code::Use;
          }))
        proof.settle(
            Precondition::NoAlias,
            fmt::format("`{}` now always keeps `{}` for `backward`, which throws if a later "
                        "write changes it",
                        keeper->name, operand.text));
  }

  Proof &proof;
  const Routine &routine;
  const Branch &branch;
  const std::array<const Code *, 2> arms;
  /// The statement that takes the chosen tensor, if one does.
  const Code *assignment = nullptr;
};

} // namespace

void proveSelect(Proof &proof, const Branch &branch) {
  const Code *whenFalse = branch.whenFalse;
  if (const Code *holder = branch.whenTrue.parent; !whenFalse && holder)
    whenFalse = proof.routine.findWithin(
        branch.whenTrue, [&](const Code &part) { return part.uses(holder->variable); });
  if (whenFalse)
    SelectProof(proof, branch, *whenFalse).run();
  else
    proof.settle(Precondition::NoAlias, "what is assigned to is shared with other code, and now "
                                        "always gets a new tensor");
}

void proveTruthTest(Proof &proof, const Code &tensor) {
  proveTensor(proof, tensor);
  proof.settle(Precondition::ExactTest);
  // Any other type is compared with zero, which makes a new tensor.
  if (tensor.value.isTensorOf(DType::Bool) && !tensor.isTemporary() &&
      !staysUnchanged(proof.routine, tensor, tensor))
    proof.settle(Precondition::NoAlias,
                 fmt::format("`where` keeps `{}` for `backward`, which throws if a later write "
                             "changes it",
                             tensor.text));
  if (tensor.value.isTensorOf(DType::Bool) && tensor.value.isSole && tensor.switcher)
    proof.settle(Precondition::SameMode,
                 fmt::format("`where` keeps `{}` for `backward`, and throws if it was made in "
                             "inference mode, which {} may end",
                             tensor.text, describeSwitch(*tensor.switcher)));
}

void proveComparison(Proof &proof, DTypes tensor, const Code &number) {
  const Certain &value = number.value;
  proof.settle(Precondition::ExactTest);
  if (value.kind == Certain::Number && tensor.isOne() && tensor == value.types)
    return;
  for (DType type : tensor.list())
    if (!value.constant || !comparesExactly(type, *value.constant, !value.isWhole()))
      return proof.settle(
          Precondition::ExactTest,
          fmt::format("`{}` is rounded to the tensor's type before the comparison, or wraps{}",
                      number.text,
                      value.constant ? fmt::format(", if that is {}", nameOf(type)) : ""));
}

void proveComparison(Proof &proof, DTypes one, DTypes other) {
  proof.settle(
      Precondition::ExactTest,
      one.isOne() && one == other
          ? ""
          : "the two sides may have different types, and one is then rounded to the other's");
}

void judgeUntakenCall(Proof &proof, StringRef name, StringRef text, size_t operands,
                      std::optional<double> second) {
  const TorchFunction &function = torchFunction(name);
  const double number = second.value_or(0);
  const bool isTame =
      (isOneOf(name, {"div", "remainder", "fmod", "floor_divide"}) && number != 0) ||
      (name == "pow" && number > 0 && number == std::floor(number));
  const bool isSingular = function.has(Trait::Singular) && !isTame;
  if (!function.has(Trait::Elementwise) && !function.has(Trait::Singular) &&
      (function.has(Trait::Partial) || function.dataShape) &&
      !(function.has(Trait::Reduces) && operands == 1))
    proof.refuse(fmt::format("`{}` may be valid only under the condition", text));
  if (function.has(Trait::Random))
    proof.risk(
        fmt::format("`{}` now always draws random numbers, which shifts every later draw", name));
  // A third operand of `div` makes it round, and integers may not be divided by zero.
  if (isSingular && function.has(Trait::Partial) && (name != "div" || operands > 2))
    proof.risk(fmt::format(
        "`{}` now always runs, and throws if it is valid only under the condition", name));
  if (isSingular)
    proof.risk(fmt::format("where `{}` gives NaN or Inf in the arm that is not taken, the gradient "
                           "is NaN, unless you clamp its input",
                           name));
}

void judgeUntakenModule(Proof &proof) {
  proof.risk("a module now runs on every call, with any side effects (batch statistics, dropout), "
             "and its parameters get a zero gradient where they had none");
}

void judgeLastCall(Proof &proof, StringRef name) {
  const TorchFunction &function = torchFunction(name);
  if (!function.has(Trait::Elementwise) && !function.has(Trait::KeepsShape) &&
      function.has(Trait::KeepsType))
    proof.refuse(fmt::format("`{}` changes the shape, and `where` would broadcast the arms", name));
}

} // namespace tidy::source
