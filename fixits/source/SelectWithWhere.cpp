#include "fixits/source/Arms.h"
#include "fixits/source/Conditions.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

/// Of several, the latest counts.
enum class LayerSort : uint8_t { Pure, Unknown, HasEffects };

bool namesEffects(const Node &node) {
  const StringRef name = node.is(Kind::Name, Kind::Attribute, Kind::Library) ? node.word() : "";
  return llvm::any_of(
      std::array{"dropout", "droppath", "drop_path", "batchnorm", "batch_norm", "rrelu"},
      [&](StringRef part) { return name.contains_insensitive(part); });
}

LayerSort sortOfNewLayer(const Unit &unit, const Node &made) {
  const Scope *own = unit.definitionOf(unit.variableOf(made[0]));
  if (findWithin(made, namesEffects) || (own && findWithin(*own->node, namesEffects)))
    return LayerSort::HasEffects;
  if (!made.is(Kind::Call) || !isUnder(unit.certainPathOf(made[0]), "torch.nn"))
    return LayerSort::Unknown;
  const StringRef name = made.calleeName();
  if (name != "Sequential")
    return name.starts_with("Conv") ||
                   isOneOf(name, {"Linear", "Bilinear", "LayerNorm", "RMSNorm", "GroupNorm", "GELU",
                                  "Tanh", "Sigmoid", "Softmax"}) ||
                   (isOneOf(name, {"ReLU", "SiLU"}) && made.count == 1)
               ? LayerSort::Pure
               : LayerSort::Unknown;
  LayerSort sort = made.count > 1 ? LayerSort::Pure : LayerSort::Unknown;
  for (const Node &part : made.children().drop_front())
    sort = std::max(sort, sortOfNewLayer(unit, part));
  return sort;
}

/// By what its class assigns to the field that is called.
LayerSort sortOfLayer(const Unit &unit, const Node &field) {
  const SmallVector<const Node *> values = valuesOfField(unit, field);
  LayerSort sort = values.empty() ? LayerSort::Unknown : LayerSort::Pure;
  for (const Node *value : values)
    sort = std::max(sort, sortOfNewLayer(unit, *value));
  return sort;
}

/// What it means that this arm now runs on every call.
void judgeArm(FixBuilder &fix, const Node &arm) {
  const bool isCxx = fix.analysis.isCxx();
  forEachWithin(arm, [&](const Node &part) {
    const bool isCall = part.is(Kind::Call);
    const std::optional<TensorCall> call = fix.analysis.tensorCallAt(part);
    if (isCall && fix.guessOf(part).runsModel) {
      if (sortOfLayer(fix.unit, part[0]) == LayerSort::HasEffects)
        fix.refuse(fmt::format("`{}` draws random numbers or keeps statistics, and both arms would "
                               "now run",
                               part[0].text()));
      judgeUntakenModule(fix);
    } else if (call && call->isInPlace) {
      fix.refuse(fmt::format("`{}` writes in place, and both arms would now run", call->name));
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
                     if (part.is(Kind::Call) && fix.guessOf(part).runsModel) {
                       gains = true;
                       return sortOfLayer(fix.unit, part[0]) != LayerSort::Pure;
                     }
                     const std::optional<TensorCall> call = fix.analysis.tensorCallAt(part);
                     if (!call)
                       return fix.effectIn(part) == &part;
                     gains |= (call->has(Trait::Singular) && !literalNumber(call->operand(1))) ||
                              isOneOf(call->name, {"matmul", "mm", "bmm", "linear"});
                     return call->isInPlace || call->has(Trait::Random) ||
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
  const bool areLayers = llvm::all_of(choice.values, [&](const Node *value) {
    return value->is(Kind::Call) && fix.guessOf(*value).runsModel;
  });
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
    fix.risk("the arms must give one type and number of axes, and what only the untaken arm uses "
             "gets a zero gradient where it had none; `cond` is slow in code that is not compiled");
    writeChoices(fix, *arms, test, [&](const std::string &taken, const Choice &choice) {
      return condOf(fix, taken, choice);
    });
    return fix.finish("run one arm on the device with `cond`");
  }
  // Such a branch is there to skip a layer, which most likely holds dropout.
  auto mayDraw = [&](const Node &part) {
    return part.is(Kind::Call) && fix.guessOf(part).runsModel &&
           sortOfLayer(fix.unit, part[0]) != LayerSort::Pure;
  };
  if (llvm::any_of(arms->code, [&](const Node *arm) { return findWithin(*arm, mayDraw); }) &&
      restsOnDraw(fix, condition))
    return fix.refuse("the draw decides what runs, and running it anyway would shift later draws");
  for (const Node *arm : arms->code)
    judgeArm(fix, *arm);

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
