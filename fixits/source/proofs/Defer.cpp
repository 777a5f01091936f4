// When a value may be read later than it was: a running total, or a number for a rare branch.

#include "fixits/source/proofs/Preconditions.h"
#include "passes/source/certain/Operations.h"

#include <functional>

namespace tidy::source {
namespace {

bool isRead(const Code &code) { return code.kind == Code::Call && code.name == "item"; }

/// The term of `total = total + term`; else null.
const Code *termOf(const Code &assignment) {
  if (assignment.kind != Code::Assign)
    return nullptr;
  const Code &sum = assignment[0];
  return sum.kind == Code::Call && isOneOf(sum.name, {"add", "sub"}) && sum.children.size() == 2 &&
                 sum[0].uses(assignment.variable)
             ? &sum[1]
             : nullptr;
}

Certain valueAtEntry(const Code &loop, const Slot *variable) {
  for (const auto &[assigned, value] : loop.atEntry)
    if (assigned == variable)
      return value;
  return {};
}

/// Whether the total is an integer throughout the loop, so that the order of additions is free.
bool staysWhole(const Routine &routine, const Code &loop, const Slot *total) {
  if (total->declared.kind == Certain::Number && !total->declared.isWhole())
    return false;
  const bool startsWhole = total->declared.isWhole() || valueAtEntry(loop, total).isWhole();
  return !routine.findWithin(startsWhole ? loop : routine.whole(), [&](const Code &part) {
    if (part.kind != Code::Assign || part.variable != total)
      return false;
    const Code *term = termOf(part);
    return !(term ? *term : part[0]).value.isWhole();
  });
}

/// Whether int64 arithmetic on tensors gives the term, but for multiples of 2 to the 64th.
bool isIntegerArithmetic(const Routine &routine, const Code &term) {
  // What is no tensor has a doubt of its own.
  if (isRead(term))
    return term.value.isWhole() || !term[0].value.isTensor();
  if (!term.value.isWhole())
    return false;
  if (!routine.findWithin(term, [](const Code &part) {
        return part.kind == Code::Call && isOneOf(part.name, {"item", "is_nonzero"});
      }))
    return true;
  return term.kind == Code::Call && term.form == Code::Operator &&
         llvm::all_of(term.children,
                      [&](const Code *each) { return isIntegerArithmetic(routine, *each); });
}

std::string doubtAboutIntegers(const Routine &routine, const Code &addition, const Code &loop) {
  const Slot *total = addition.variable;
  const Code &term = *termOf(addition);
  // A count takes time for each 1 that it adds, and no run lasts for 2 to the 63rd of those.
  if (!total->wraps && !(isRead(term) && term[0].value.counts))
    return "the sum is kept in int64, which can overflow where a Python `int` cannot";
  if (!isIntegerArithmetic(routine, term))
    return fmt::format(
        "`{}` is now worked out in int64, which may cut a fraction or wrap elsewhere", term.text);
  if (!staysWhole(routine, loop, total))
    return fmt::format("`{}` may be no integer, and then rounds differently", total->name);
  return "";
}

/// Floats give the same sum only if the same ones are added in the same order, from zero.
std::string doubtAboutFloats(const Routine &routine, const Code &addition, const Code &loop) {
  const Slot *total = addition.variable;
  const Code &term = *termOf(addition);
  if (total->declared.types != DType::Float)
    return "the sum is kept in float32, since not every device has float64, so it rounds more and "
           "overflows sooner";
  const bool isAlone = !routine.findWithin(
      loop, [&](const Code &part) { return part.variable == total && !addition.contains(part); });
  return isAlone && isRead(term) && term.value.types == DType::Float &&
                 valueAtEntry(loop, total).constant == 0
             ? ""
             : fmt::format(
                   "the terms of `{}` may be worked out or added in another order, which rounds "
                   "differently and may overflow",
                   total->name);
}

std::string doubtAboutObservers(const Slot &variable, bool isPrivate) {
  if (!variable.exposure.empty())
    return fmt::format("`{}` {}", variable.name, variable.exposure);
  return isPrivate ? ""
                   : fmt::format("other code may keep a reference to `{}`, and read it while the "
                                 "loop runs",
                                 variable.name);
}

/// Whether the code between the two leaves the value of this use as it was.
bool survives(const Routine &routine, const Code &use, const Code &start, const Code &end) {
  const bool isSafeFromOthers =
      use.isPrivate && (use.value.kind == Certain::Number || use.value.isSole);
  return !routine.findBetween(start, end, [&](const Code &part) {
    // A declaration of the same name hides the variable.
    if (part.variable && part.variable->name == use.variable->name &&
        (part.kind != Code::Use || (use.value.isSole && !part.isOnlyRead)))
      return true;
    return part.effect != Change::None && !isSafeFromOthers;
  });
}

/// Autocast gives most functions of floats another type on some device, but none of these.
bool mayBeAutocast(const Code &call) {
  return call.kind == Code::Call && call.value.isTensor() &&
         call.value.types.has(DTypes::floats()) &&
         !isOneOf(call.name, {"add", "sub", "mul", "div", "neg", "abs", "detach", "to", "cpu",
                              "mean", "max", "min", "index"});
}

} // namespace

void proveTotal(Proof &proof, const Code &addition, const Code &loop, bool isInteger,
                size_t tries) {
  const Code *term = termOf(addition);
  if (!term)
    return;
  const Slot &total = *addition.variable;
  proof.routine.findWithin(*term, [&](const Code &part) {
    if (isRead(part))
      proveTensor(proof, part[0]);
    return false;
  });
  proveReadsCannotThrow(proof, *term);
  proof.settle(Precondition::Unobserved, doubtAboutObservers(total, addition[0][0].isPrivate));
  size_t catchers = 0;
  for (const Code *above = catcherAround(addition); above; above = catcherAround(*above))
    ++catchers;
  proof.settle(Precondition::Uncaught,
               catchers > tries
                   ? fmt::format("an exception that ends the loop leaves `{}` without these steps",
                                 total.name)
               : tries > 0 ? fmt::format("an interrupt that comes just as `{}` is brought up to "
                                         "date counts some steps twice",
                                         total.name)
                           : "");
  proof.settle(Precondition::SameSum,
               (isInteger ? doubtAboutIntegers : doubtAboutFloats)(proof.routine, addition, loop));
}

void proveMovedRead(Proof &proof, const Code &assignment, const Code &guard) {
  if (assignment.kind != Code::Assign)
    return;
  const Code &value = assignment[0];
  proveRepeatable(proof, value);
  proveReadsCannotThrow(proof, value);
  const Code *cast = proof.routine.findWithin(value, mayBeAutocast);
  proof.settle(
      Precondition::SameMode,
      cast && proof.routine.findBetween(assignment, guard, std::mem_fn(&Code::maySwitchMode))
          ? fmt::format("the code in between may switch `autocast`, which changes `{}`", cast->text)
          : "");
  proof.settle(Precondition::Unobserved, doubtAboutObservers(*assignment.variable, true));
  proof.settle(Precondition::Uncaught,
               catcherAround(assignment)
                   ? "an exception from the read is now raised only in the branch"
                   : "");
  const Code *input = proof.routine.findWithin(value, [&](const Code &part) {
    return part.variable && !survives(proof.routine, part, assignment, guard);
  });
  proof.settle(Precondition::InputsUnchanged,
               input ? fmt::format("the code in between may change `{}`", input->text) : "");
}

} // namespace tidy::source
