#include "fixits/source/Arms.h"
#include "fixits/source/Conditions.h"
#include "fixits/source/Layers.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

bool runsLayer(const FixBuilder &fix, const Node &value) {
  return value.is(Kind::Call) && fix.guessOf(value).runsModel;
}

void judgeLayer(FixBuilder &fix, const Node &field) {
  const LayerSort sort = sortOfLayer(fix.unit, field);
  if (sort == LayerSort::HasEffects)
    fix.refuse(fmt::format("`{}` draws random numbers or keeps statistics, and both arms would now "
                           "run",
                           field.text()));
  if (sort == LayerSort::WritesInput)
    fix.refuse(fmt::format("`{}` writes in place, and both arms would now run", field.text()));
  if (sort == LayerSort::Indexes)
    fix.refuse(fmt::format("`{}` may be valid only under the condition", field.text()));
  judgeUntakenModule(fix);
}

/// Whether the condition tests the operand at which this call gives NaN or Inf:
/// `n > 0` for `x / n`, or `m.any()` for `x / m.sum()`.
bool isGuardedBy(const FixBuilder &fix, const TensorCall &call, const Node &condition) {
  const bool divides = isOneOf(call.name, {"div", "remainder", "fmod", "floor_divide"});
  const Node &operand = fix.valueOf(call.operand(divides ? 1 : 0));
  if (!call.has(Trait::Singular) || (call.name == "pow" && literalNumber(call.operand(1)) >= 1))
    return false;
  const Node &counted = operand.calleeName() == "sum" ? operand[0][0] : absent();
  return findWithin(condition, [&](const Node &part) {
    const Node *read = fix.tensorReadBy(part);
    const Node &tested = fix.valueOf(read ? *read : part);
    return (part.up().is(Kind::Compare) || &part == &condition ||
            part.up().is(Kind::Not, Kind::Boolean)) &&
           !literalNumber(part) &&
           (areSame(tested, operand) ||
            (counted.exists() && tested.calleeName() == "any" && areSame(tested[0][0], counted)));
  });
}

/// What it means that this arm now runs on every call.
void judgeArm(FixBuilder &fix, const Node &arm, const Node &condition) {
  const bool isCxx = fix.analysis.isCxx();
  forEachWithin(arm, [&](const Node &part) {
    const bool isCall = part.is(Kind::Call);
    const std::optional<TensorCall> call = fix.analysis.tensorCallAt(part);
    if (runsLayer(fix, part)) {
      judgeLayer(fix, part[0]);
    } else if (call && (call->isInPlace || isToldToWriteInPlace(part))) {
      fix.refuse(fmt::format("`{}` writes in place, and both arms would now run", call->name));
    } else if (call && isGuardedBy(fix, *call, condition)) {
      fix.refuse(
          fmt::format("the condition keeps `{}` finite, and running it anyway would make the "
                      "gradient NaN",
                      part.text()));
    } else if (call) {
      judgeUntakenCall(fix, call->name, isCxx ? part.text() : call->name, call->operands.size(),
                       literalNumber(call->operand(1)));
    } else if (isCall ? (isCxx ? fix.effectIn(part) == &part ||
                                     torchFunction(part.calleeName()).has(Trait::Reads)
                               : !fix.isHostQuery(part))
                      : fix.effectIn(part) == &part) {
      fix.refuse(fmt::format("`{}` may have side effects, and both arms would now run",
                             (isCall ? part[0] : part).text()));
    } else if ((part.is(Kind::Subscript) && part[0].word() != "shape") ||
               (part.is(Kind::Binary) && isOneOf(part.word(), {"/", "//", "%"}) &&
                !literalNumber(part[1]) && part.declared < Declared::Float) ||
               (part.is(Kind::Convert) && part.has(Unsure) && part.declared != Declared::Model)) {
      fix.refuse(fmt::format("`{}` may be valid only under the condition", part.text()));
    }
  });
  if (const std::optional<TensorCall> last = fix.analysis.tensorCallAt(arm))
    judgeLastCall(fix, last->name);
}

/// Whether a condition rests on a random draw, also through a few variables.
bool restsOnDraw(const FixBuilder &fix, const Node &code, int depth = 3) {
  return findWithin(code, [&](const Node &part) {
    if (const Variable *variable = depth > 0 ? fix.localOf(part) : nullptr)
      return llvm::any_of(fix.usesOf(*variable), [&](const Node *use) {
        return !fix.guessOf(assignedTo(*use)).runsModel &&
               restsOnDraw(fix, assignedTo(*use), depth - 1);
      });
    return part.is(Kind::Call) &&
           isOneOf(part.calleeName().rtrim('_'), {"rand", "random", "uniform", "bernoulli"});
  });
}

void judgeChoice(FixBuilder &fix, const Choice &choice) {
  const Guess one = fix.guessOf(*choice.values[0]);
  const Guess other = fix.guessOf(*choice.values[1]);
  if (one.place == Place::Host || other.place == Place::Host)
    fix.refuse("an arm is on the host, and the condition on the device");
  if (one.isScalar != other.isScalar)
    fix.refuse("one arm has no axes and the other may have some, and `where` would broadcast them");
  requireOneShape(fix, choice);
  if (runsLayer(fix, *choice.values[0]) != runsLayer(fix, *choice.values[1]) &&
      findAround(fix.anchor, [](const Node &above) {
        return (above.is(Kind::With) && above[0].text().contains("autocast")) ||
               (above.is(Kind::Function) && llvm::any_of(above.decorators(), [](const Node &each) {
                  return each.text().contains("autocast");
                }));
      }))
    fix.refuse("under `autocast`, the arm that runs a layer has another type");
}

/// The gradient of `x.sum()` has strides of zero, and `cond` needs the same strides from both arms.
bool sumsOperand(const FixBuilder &fix, const TensorCall &call, const Node &condition) {
  const Node &operand = call.operand(0);
  return call.name == "sum" && !mentions(condition, operand) &&
         !(operand.is(Kind::Binary) && isOneOf(operand.word(), {"*", "/", "**", "@"})) &&
         !operand.is(Kind::Call) && fix.guessOf(operand).element != Element::Bool;
}

/// Whether an arm is costly, or may give NaN where it is not taken, and `cond` can run both. That
/// runs an arm again for its gradient, so a random draw in one would give a wrong gradient.
bool suitsCond(const FixBuilder &fix, const Arms &arms) {
  if (arms.choices.size() != 1 || !arms.preparation.empty())
    return false;
  bool gains = false;
  for (const Node *arm : arms.code)
    if (findWithin(*arm,
                   [&](const Node &part) {
                     if (runsLayer(fix, part)) {
                       gains = true;
                       return sortOfLayer(fix.unit, part[0]) != LayerSort::Pure;
                     }
                     const std::optional<TensorCall> call = fix.analysis.tensorCallAt(part);
                     if (!call)
                       return fix.effectIn(part) == &part;
                     gains |= (call->has(Trait::Singular) && !literalNumber(call->operand(1))) ||
                              isOneOf(call->name, {"matmul", "mm", "bmm", "linear"});
                     return call->isInPlace || isToldToWriteInPlace(part) ||
                            call->has(Trait::Random) ||
                            sumsOperand(fix, *call, (*arms.branch)[0]) ||
                            torchFunction(call->name).dataShape.has_value();
                   }) ||
        fix.hasRead(*arm))
      return false;
  // It lets no result be a view of an operand.
  return gains && llvm::all_of(arms.choices.front().values, [&](const Node *value) {
           const std::optional<TensorCall> last = fix.analysis.tensorCallAt(*value);
           return last ? last->has(Trait::Elementwise) || !last->has(Trait::KeepsType)
                       : !value->is(Kind::Subscript);
         });
}

std::string condOf(FixBuilder &fix, const std::string &test, const Choice &choice) {
  // The results must have the same strides too.
  const bool areLayers =
      llvm::all_of(choice.values, [&](const Node *value) { return runsLayer(fix, *value); });
  auto armOf = [&](size_t side) {
    const Node &value = *choice.values[side];
    const std::string &text = choice.texts[side];
    if (areLayers)
      return text;
    if (isPlainPath(text))
      return fix.spelled("{}.clone(memory_format=$contiguous_format)", text);
    return fmt::format("{}.contiguous()",
                       text == value.text() && fix.isPostfix(value) ? text : "(" + text + ")");
  };
  return fix.spelled("$cond({}, lambda: {}, lambda: {}, ())", test, armOf(0), armOf(1));
}

/// A flag that is declared just before, for this test alone, goes with it.
const Node &conditionOf(FixBuilder &fix, const Node &branch) {
  const Node &before = neighbourOf(branch, -1);
  const Variable *flag = branch[0].is(Kind::Name) ? fix.unit.variableOf(branch[0]) : nullptr;
  if (!flag || flag->declared != Declared::Bool || before.count != 1 || !before[0].has(Declares) ||
      flag->first != &before[0][0] || fix.usesOf(*flag).size() != 2)
    return branch[0];
  if (!flag->exposure.empty())
    fix.risk(fmt::format("`{}` is removed, and other code may use it", flag->name));
  fix.remove(before);
  return before[0][1];
}

} // namespace

Fix selectWithWhere(const Analysis &analysis, const Node &branch, Purpose purpose) {
  if (!branch.is(Kind::If, Kind::Conditional))
    return {};
  FixBuilder fix(analysis, branch);
  const std::optional<Arms> arms = armsOf(fix, branch);
  auto isTensor = [&](const Node *arm) {
    return fix.guessOf(*arm).mayBeTensor() && !arm->has(Unsure) && !arm->is(Kind::Constant);
  };
  if (!arms || !llvm::all_of(arms->choices, [&](const Choice &choice) {
        return llvm::all_of(choice.values, isTensor);
      }))
    return fix.refuse("the arms do more than choose between two tensors");
  if (branch.has(ByReference) || methodCalledOn(branch).calleeName().ends_with("_"))
    return fix.refuse("the chosen tensor is used by reference");
  const Node &condition = conditionOf(fix, branch);
  // With no other arm, what the host knows stays an `if`.
  const SplitTest test =
      arms->hasOneArm && llvm::any_of(allOf({&condition}),
                                      [&](Clause each) { return !testsData(fix, *each.node); })
          ? splitTest(fix, {&condition}, TestUse::Selects)
          : SplitTest{"", liftCondition(fix, condition, TestUse::Selects)};
  if (test.test.empty())
    return fix.refuse(notAPlainTest);

  if (purpose.isOnlyTraced() && suitsCond(fix, *arms)) {
    judgeChoice(fix, arms->choices.front());
    fix.risk("the arms must give one type and number of axes, also under `autocast`, and what only "
             "the untaken arm uses "
             "gets a zero gradient where it had none; `cond` is slow in code that is not compiled, "
             "and has no second derivative");
    writeChoices(fix, *arms, test, [&](const std::string &taken, const Choice &choice) {
      return condOf(fix, taken, choice);
    });
    return fix.finish("run one arm on the device with `cond`");
  }
  // Such a branch is there to skip a layer, which most likely holds dropout.
  auto mayDraw = [&](const Node &part) {
    return runsLayer(fix, part) && sortOfLayer(fix.unit, part[0]) != LayerSort::Pure;
  };
  if (llvm::any_of(arms->code, [&](const Node *arm) { return findWithin(*arm, mayDraw); }) &&
      restsOnDraw(fix, condition))
    return fix.refuse("the draw decides what runs, and running it anyway would shift later draws");
  for (const Node *arm : arms->code)
    judgeArm(fix, *arm, condition);

  for (const Choice &choice : arms->choices)
    judgeChoice(fix, choice);
  if (const Choice &only = arms->choices.front(); arms->isPlain && test.guard.empty())
    proveSelect(fix, {fix.codeOf(branch), fix.codeOf(condition), fix.codeOf(*only.values[0]),
                      arms->hasOneArm ? nullptr : &fix.codeOf(*only.values[1]), arms->returns});
  else
    fix.risk("the arms' shapes and types may differ, a tensor that was kept is now a copy, and a "
             "NaN or Inf in the untaken arm may reach the gradient");
  writeChoices(fix, *arms, test, [&](const std::string &taken, const Choice &choice) {
    return fix.spelled("$where({}, {}, {})", taken, choice.texts[0], choice.texts[1]);
  });
  return fix.finish("compute both arms and select with `where`", Claim::Select);
}

} // namespace tidy::source
