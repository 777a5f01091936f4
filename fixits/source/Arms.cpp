#include "fixits/source/Arms.h"

#include "fixits/source/Layers.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

const Node &onlyStatementOf(const Node &arm) {
  return arm.is(Kind::Block) && arm.count == 1 ? arm[0] : absent();
}

const Node &assignmentIn(const FixBuilder &fix, const Node &statement) {
  const Node &assignment = statement[0];
  const Node &target = assignment[0];
  if (!statement.is(Kind::Statement) || statement.count != 1 || assignment.has(Declares) ||
      !assignment[1].exists() || assignment[1].is(Kind::Assign))
    return absent();
  // `+=` writes in place, which the caller would see in a parameter.
  const Variable *local = fix.localOf(target);
  const bool isOwn = local && local->first && !local->first->up().is(Kind::Parameter);
  return (assignment.is(Kind::Assign) && target.is(Kind::Name, Kind::Attribute)) ||
                 (assignment.is(Kind::AugAssign) && isOwn && !fix.analysis.isCxx())
             ? assignment
             : absent();
}

/// Works the assignments of an `if` out under new names, so that neither arm sees the other's.
class Assignments {
public:
  Assignments(FixBuilder &fix, Arms &arms) : fix(fix), arms(arms), branch(*arms.branch) {}

  bool run() {
    for (const size_t side : {0, 1}) {
      if (branch[side + 1].is(Kind::If))
        return false;
      for (const Node &statement : branch[side + 1].children()) {
        const Node &assignment = assignmentIn(fix, statement);
        if (!assignment.exists())
          return false;
        steps[side].push_back(&assignment);
        if (!isTemporary(assignment[0], side) && !llvm::any_of(targets, [&](const Node *known) {
              return areSame(*known, assignment[0]);
            }))
          targets.push_back(&assignment[0]);
      }
    }
    // Other code could see a field between two of the statements.
    const bool isLong = steps[0].size() > 1 || steps[1].size() > 1;
    if (targets.empty() || (isLong && llvm::any_of(targets, [](const Node *target) {
                              return !target->is(Kind::Name);
                            })))
      return false;
    for (const Node *target : targets)
      arms.choices.push_back({fix.text(*target) + " = "});
    arms.isPlain = !isLong && targets.size() == 1;
    return followArm(0) && followArm(1);
  }

private:
  /// Whether only this arm has the variable, and sets it before it reads it.
  bool isTemporary(const Node &target, size_t side) const {
    const Variable *local = fix.localOf(target);
    const Node &arm = branch[side + 1];
    return local && local->first && local->first->up().is(Kind::Assign) &&
           !mentions(local->first->up()[1], target) &&
           llvm::all_of(fix.usesOf(*local), [&](const Node *use) { return arm.contains(*use); });
  }

  /// A node that has the value of the target before the branch; null if it may have none.
  const Node *valueBefore(const Node &target) const {
    for (const size_t index : {1, 2, 0}) {
      const Node &part = branch[index];
      if (const Node *read = findWithin(part,
                                        [&](const Node &use) {
                                          return areSame(use, target) &&
                                                 (!isTarget(use) || use.up().is(Kind::AugAssign));
                                        });
          read && llvm::none_of(part.is(Kind::Block) ? part.children() : ArrayRef<Node>(),
                                [&](const Node &earlier) {
                                  return earlier.end() <= read->start &&
                                         areSame(earlier[0][0], target);
                                }))
        return read->up().is(Kind::AugAssign) && isTarget(*read) ? valueSetBefore(target) : read;
    }
    return valueSetBefore(target);
  }

  /// From the nearest statement that mentions the target, if that assigns to it on every path.
  const Node *valueSetBefore(const Node &target) const {
    for (const Node *inner = &branch; inner->exists() && !inner->is(Kind::Function);
         inner = &inner->up())
      for (int back = 1; neighbourOf(*inner, -back).exists(); ++back) {
        const Node &earlier = neighbourOf(*inner, -back);
        const Node *set = findWithin(
            earlier, [&](const Node &use) { return areSame(use, target) && isTarget(use); });
        if (!set)
          continue;
        const Node &value = set->up().is(Kind::AugAssign) ? set->up() : assignedTo(*set);
        return earlier.is(Kind::Statement) && value.exists() ? &value : nullptr;
      }
    return nullptr;
  }

  bool followArm(size_t side) {
    SmallVector<std::string> names(targets.size());
    auto written = [&](const Node &code) {
      SmallVector<std::pair<const Node *, std::string>> renamed;
      forEachWithin(code, [&](const Node &use) {
        for (const auto &[target, name] : llvm::zip(targets, names))
          if (!name.empty() && areSame(use, *target))
            renamed.emplace_back(&use, name);
      });
      return fix.passage(fix.textWith(code, renamed), statementOf(code));
    };
    for (const Node *step : steps[side]) {
      const Node &target = (*step)[0];
      const Node &value = (*step)[1];
      const bool updates = step->is(Kind::AugAssign);
      std::string text = written(value);
      if (value.is(Kind::Tuple, Kind::Yield))
        return false;
      if (updates) {
        text = fmt::format(
            "{} {} {}", written(target), step->word(),
            fix.isPostfix(value) || literalNumber(value) ? text : fmt::format("({})", text));
        arms.isPlain = false;
        fix.risk(fmt::format("`{}` is no longer changed in place", target.text()));
      }
      arms.code.push_back(&value);
      const size_t index =
          llvm::find_if(targets, [&](const Node *each) { return areSame(*each, target); }) -
          targets.begin();
      if (index == targets.size()) {
        arms.preparation.push_back(
            fmt::format("{} = {}{}", fix.text(target), text, fix.spelling.statementEnd));
        continue;
      }
      if (targets.size() > 1 || step != steps[side].back()) {
        std::string &name = names[index];
        const bool isNew = name.empty();
        name = fix.freshName(fmt::format("{}_{}", target.word(), side == 0 ? "then" : "else"));
        if (fix.analysis.isCxx() && !isNew)
          return false;
        arms.preparation.push_back(fix.spelled(fix.spelling.newTensor, name, text));
        text = name;
      }
      if (updates)
        judgeUpdate(*step);
      arms.choices[index].values[side] = updates ? step : &value;
      arms.choices[index].texts[side] = text;
    }
    for (auto [target, choice] : llvm::zip(targets, arms.choices)) {
      if (choice.values[side])
        continue;
      choice.values[side] = valueBefore(*target);
      choice.texts[side] = fix.text(*target);
      if (!choice.values[side])
        return false;
      arms.isPlain &= arms.hasOneArm && choice.values[0]->contains(*choice.values[1]);
    }
    return true;
  }

  void judgeUpdate(const Node &update) {
    if (!isOneOf(update.word(), {"+", "-", "*"}) &&
        !(update.word() == "/" && literalNumber(update[1])))
      fix.refuse(fmt::format("`{}` may be valid only under the condition", update.text()));
  }

  FixBuilder &fix;
  Arms &arms;
  const Node &branch;
  std::array<SmallVector<const Node *>, 2> steps;
  /// One for each choice.
  SmallVector<const Node *> targets;
};

Arms between(FixBuilder &fix, Arms arms, const std::string &taker, const Node &one,
             const Node &other) {
  arms.choices.push_back({taker, {&one, &other}, {fix.passage(one), fix.passage(other)}});
  arms.code = {&one, &other};
  return arms;
}

/// The tensor that a call reduces or resizes; else an absent node.
const Node &resizedBy(const FixBuilder &fix, const Node &call) {
  const StringRef name = call.calleeName();
  if (!call.is(Kind::Call) ||
      !(torchFunction(name).has(Trait::Reduces) || name.contains("pool") ||
        isOneOf(name, {"pad", "interpolate", "upsample"}) || changesWidth(fix.unit, call[0])))
    return absent();
  return fix.guessOf(call[0][0]).mayBeTensor() && !fix.guessOf(call).runsModel ? call[0][0]
                                                                               : call.argument(0);
}

bool keepsShapeOf(const Node &value, const Node &tensor) {
  return areSame(value, tensor) || (value.is(Kind::Binary, Kind::Unary) && value.word() != "@" &&
                                    llvm::any_of(value.children(), [&](const Node &side) {
                                      return keepsShapeOf(side, tensor);
                                    }));
}

/// As the call is written after its name and its tensor.
StringRef optionsOf(const Node &call, const Node &tensor) {
  const char *from = std::max(call[0].end(), tensor.end());
  return StringRef(from, call.end() - from).trim("(), ");
}

} // namespace

void requireOneShape(FixBuilder &fix, const Choice &choice) {
  for (const size_t side : {0, 1}) {
    const Node &value = *choice.values[side];
    const Node &other = *choice.values[1 - side];
    const Node &tensor = resizedBy(fix, value);
    const Node &second = resizedBy(fix, other);
    if (tensor.exists() &&
        (keepsShapeOf(other, tensor) || choice.texts[1 - side] == tensor.text() ||
         (areSame(second, tensor) && value.calleeName() == other.calleeName() &&
          optionsOf(value, tensor) != optionsOf(other, second))))
      fix.refuse(fmt::format("`{}` may have another shape than the other arm", value.text()));
  }
}

bool isPlainPath(StringRef text) {
  return llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; });
}

std::optional<Arms> armsOf(FixBuilder &fix, const Node &branch) {
  Arms arms{&branch, &branch};
  if (branch.is(Kind::Conditional))
    return between(fix, arms, "", branch[1], branch[2]);
  // An `elif` is no statement of its own.
  if (branch[3].exists() || !(branch.up().is(Kind::Block) || fix.analysis.isCxx()))
    return std::nullopt;
  if (const Node &first = onlyStatementOf(branch[1]); first.is(Kind::Return)) {
    const Node &other = branch[2].exists() ? onlyStatementOf(branch[2]) : neighbourOf(branch, 1);
    if (!other.is(Kind::Return) || !first[0].exists() || !other[0].exists())
      return std::nullopt;
    arms.last = branch[2].exists() ? &branch : &other;
    arms.returns = true;
    return between(fix, arms, "return ", first[0], other[0]);
  }
  arms.hasOneArm = !branch[2].exists();
  return Assignments(fix, arms).run() ? std::optional(arms) : std::nullopt;
}

void writeChoices(FixBuilder &fix, const Arms &arms, const SplitTest &test,
                  llvm::function_ref<std::string(const std::string &, const Choice &)> select) {
  const Node &branch = *arms.branch;
  const Node &statement = statementOf(branch);
  std::string taken = fix.passage(test.test, statement);
  if (branch.is(Kind::Conditional))
    return fix.replace(branch.start, branch,
                       fix.laidOut(select(taken, arms.choices.front()), statement));
  SmallVector<std::string> lines;
  if (arms.choices.size() > 1) {
    const std::string name = fix.freshName("taken");
    lines.push_back(fix.spelled(fix.spelling.newTensor, name, taken));
    taken = name;
  }
  llvm::append_range(lines, arms.preparation);
  for (const Choice &choice : arms.choices)
    lines.push_back(choice.taker + select(taken, choice) + fix.spelling.statementEnd);
  std::string body = llvm::join(lines, "\n");
  // Another fix in this block may declare the same names.
  if (fix.analysis.isCxx() && lines.size() > 1 && test.guard.empty())
    body = fmt::format("{{\n{}\n}}", fix.indented(body));
  fix.replaceStatements(branch, *arms.last, fix.under(fix.passage(test.guard, statement), body));
}

} // namespace tidy::source
