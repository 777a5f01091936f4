#include "passes/source/solve/CudaTests.h"

#include "passes/source/library/Frameworks.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

bool namesCuda(const Node &text) {
  return text.is(Kind::String) && isOneOf(text.word().split(':').first, {"cuda", "nccl"});
}

bool calls(const Unit &unit, const Node &node, StringRef path) {
  return node.calleeName() == lastPartOf(path) && unit.pathOf(node[0]) == path;
}

/// The value that a test has on CUDA; nothing if the node is no test.
std::optional<bool> valueOnCuda(const Unit &unit, const Node &node) {
  if (node.is(Kind::Attribute))
    // A field of that name is a flag of the program's own.
    return node.word() == "is_cuda" && !isTarget(node) && !methodCalledOn(node[0]).exists() &&
                   !isOneOf(node[0].lastName(), {"self", "args", "opt", "cfg", "config"})
               ? std::optional(true)
               : std::nullopt;
  if (node.is(Kind::Call))
    return calls(unit, node, "torch.cuda.is_available") ||
                   (node.calleeName() == "startswith" && namesCuda(node[1]))
               ? std::optional(true)
               : std::nullopt;
  if (!node.is(Kind::Compare) || node.count != 2)
    return std::nullopt;
  if (calls(unit, node[0], "torch.cuda.device_count")) {
    const std::optional<double> count = literalNumber(node[1]);
    if (count && *count >= (node.word() == ">" ? 0 : 1) && isOneOf(node.word(), {">", ">="}))
      return true;
    return count == 0 && isOneOf(node.word(), {"==", "!="}) ? std::optional(node.word() == "!=")
                                                            : std::nullopt;
  }
  // In C++ a plain string is only a setting.
  const Node *compared = comparedIn(node);
  return compared &&
                 (unit.language == Language::Python || compared->declared >= Declared::Device) &&
                 isOneOf(node.word(), {"==", "!=", "in", "not in"})
             ? std::optional(isOneOf(node.word(), {"==", "in"}))
             : std::nullopt;
}

/// The largest expression whose truth follows from the test's.
const Node &conditionOf(const Node &test) {
  const Node *whole = &test;
  while (whole->up().is(Kind::Not, Kind::Boolean, Kind::Convert) ||
         whole->up().calleeName() == "bool" ||
         (whole->up().is(Kind::Conditional) && whole->up()[1].is(Kind::Constant)))
    whole = &whole->up();
  return *whole;
}

/// Whether a value only goes into a message.
bool isLogged(const Node &value) {
  return findAround(value, [](const Node &above) {
    return above.is(Kind::Call) &&
           (isOneOf(above.calleeName(), {"print", "info", "debug", "warning", "warn"}));
  });
}

bool stopsProgram(const Node &block) {
  const Node &last = block.last();
  return block.is(Kind::Block) &&
         (last.is(Kind::Raise) ||
          isOneOf(last[0].calleeName(), {"exit", "quit", "error", "abort"}));
}

/// A move between the host and whatever device the program has.
bool isTransfer(const Node &call) {
  return call.calleeName() == "cpu" ||
         (call.calleeName() == "to" &&
          namesAny(call.argument(0, "device"), among<"device-variables">));
}

enum Content : uint8_t { Placement = 1, Movable = 2, Fixed = 4, Transfer = 8 };

/// What a node tells of the code that a test guards.
unsigned contentOf(const Unit &unit, const Node &node) {
  const StringRef callee = node.calleeName();
  if (namesCuda(node))
    return findAround(node,
                      [&](const Node &above) {
                        return above.is(Kind::Compare) ||
                               (above.is(Kind::Call) &&
                                isUnder(unit.pathOf(above[0]), "torch.cuda"));
                      })
               ? 0
               : Placement;
  if (isTransfer(node))
    return callee == "to" ? Placement | Transfer : Transfer;
  if (isOneOf(callee, {"cuda", "init_process_group", "DistributedDataParallel"}))
    return Placement;
  if (callee == "DataParallel" || callsCudaToolkit(node) ||
      (node.is(Kind::Library) && among<"cuda-packages">(node.word())))
    return Fixed;
  if (!node.is(Kind::Name, Kind::Attribute, Kind::Library))
    return 0;
  const bool isCalled = callOf(node).exists();
  const std::string path = node.up().is(Kind::Attribute) ? "" : unit.pathOf(node);
  if (!isUnder(path, "torch.cuda"))
    return among<"cuda-packages">(path) || isUnder(path, "torch.backends") ||
                   ((isCalled || !path.empty()) && among<"cuda-code">(node.word()))
               ? Fixed
               : 0;
  if (StringRef(path).ends_with("Tensor") || lastPartOf(path) == "set_device")
    return Placement;
  if (lastPartOf(path) == "is_available" || valueOnCuda(unit, node.up().up()).has_value())
    return 0;
  const Limit *limit = limitOn(cudaFacts(), path);
  // `torch.manual_seed` seeds every device, so a guarded seed for CUDA can stay.
  if (!limit || StringRef(path).contains("seed"))
    return Fixed;
  if (lastPartOf(path) == "is_bf16_supported")
    return node.up().up().is(Kind::Conditional) && &node.up().up()[1] == &node.up() ? Fixed
                                                                                    : Movable;
  return isUnder(path, "torch.cuda.amp") || !limit->instead.empty() ? Movable : Fixed;
}

/// Whether a choice moves tensors in its branch for CUDA alone, and computes nothing there.
bool decidesTransfer(const Node &choice, unsigned content) {
  if ((content & Transfer) == 0 || (content & Fixed) != 0 ||
      !choice.is(Kind::If, Kind::Conditional))
    return false;
  const bool isInFirst = findWithin(choice[1], isTransfer) != nullptr;
  const Node &arm = choice[isInFirst ? 1 : 2];
  return !findWithin(choice[isInFirst ? 2 : 1], isTransfer) &&
         !findWithin(arm, [&](const Node &call) {
           return isTransfer(call) && findAround(call, [&](const Node &above) {
                    return above.is(Kind::Call) && arm.contains(above) &&
                           !above[0].contains(call) && above.calleeName() != "append";
                  });
         });
}

} // namespace

bool callsCudaToolkit(const Node &call) {
  return call.is(Kind::Call) && call[0].word() == "std.generic" &&
         among<"cuda-functions">(call[0].text());
}

bool asksAvailability(const Unit &unit, const Node &test) {
  return calls(unit, test, "torch.cuda.is_available") ||
         calls(unit, test[0], "torch.cuda.device_count");
}

const Node *comparedIn(const Node &test) {
  for (const Node &side : test.children()) {
    // `"cuda" in config` may as well ask for a key.
    if (&side == &test[0] && test.word().ends_with("in") &&
        !namesAny(test[1], among<"device-variables">) && side.word() != "nccl")
      continue;
    if (namesCuda(side))
      return &side;
    if (side.is(Kind::Tuple, Kind::List) || side.calleeName() == "device")
      if (const Node *item = llvm::find_if(side.children(), namesCuda);
          item != side.children().end())
        return item;
  }
  return nullptr;
}

bool hasPathFor(const Unit &unit, const Node &node, StringRef device, bool isGuarded) {
  auto namesIt = [&](const Node &part) {
    if (part.is(Kind::String))
      return part.word().split(':').first == device;
    // PyTorch/XLA is also asked for by the chip's name.
    return part.is(Kind::Name, Kind::Attribute) &&
           (fitsPattern(("*|" + device + "|*").str(), part.word()) ||
            (device == "xla" && fitsPattern("*|tpu|*", part.word())));
  };
  // An arm that only happens to use the device does not keep the program out of the others.
  auto offersIt = [&](const Node &branch) {
    const Node &arm = branch[1].is(Kind::Block) ? branch[1].last() : branch[1];
    return branch.is(Kind::If, Kind::Conditional) &&
           (findWithin(branch[0], namesIt) ||
            (unit.language == Language::Cxx && findWithin(arm, namesIt)));
  };
  const Node *choice = nullptr;
  for (const Node *part = &node; part->exists() && !part->is(Kind::Function); part = &part->up()) {
    if (part->is(Kind::Switch, Kind::Dict) && findWithin(*part, namesIt))
      return true;
    if (part->is(Kind::If, Kind::Conditional, Kind::Try))
      choice = part;
    // An earlier statement may have returned it.
    if (part->up().is(Kind::Block) && unit.around(node).isFunction())
      for (const Node *before = &part->up()[0]; before < part; ++before)
        if (before->is(Kind::If) && (*before)[1].last().is(Kind::Return) && offersIt(*before))
          return true;
  }
  if (!choice)
    return false;
  for (const Node *arm = choice; arm->is(Kind::If, Kind::Conditional); arm = &(*arm)[2])
    // After a test for CUDA, the last arm takes every other device.
    if (offersIt(*arm) || (isGuarded && !(*arm)[2].is(Kind::If, Kind::Conditional) &&
                           !(*arm)[2].contains(node) && findWithin((*arm)[2], namesIt)))
      return true;
  return findAround(node, [&](const Node &above) {
    return offersIt(above) ||
           (above.is(Kind::Try) && !above[0].contains(node) && findWithin(above[0], namesIt));
  });
}

CudaTests::CudaTests(const Unit &unit) : unit(unit) {
  forEachWithin(unit.root(), [&](const Node &node) {
    if (!valueOnCuda(unit, node).has_value())
      return;
    tests.push_back(&node);
    if (const Node &user = conditionOf(node).up();
        user.is(Kind::Assign) && user[0].is(Kind::Attribute))
      fields[user[0].word()] = &user[1];
  });
  if (tests.empty())
    return;
  forEachWithin(unit.root(), [&](const Node &node) {
    SmallVector<const Node *, 1> found;
    if (node.is(Kind::If) && node[1].last().is(Kind::Return, Kind::Continue))
      addImplied(node[0], false, found);
    if (!found.empty())
      exits[&node.up()].push_back(&node);
  });
}

void CudaTests::addImplied(const Node &condition, bool holds, SmallVector<const Node *, 1> &found,
                           int depth) const {
  if (const std::optional<bool> value = valueOnCuda(unit, condition)) {
    if (*value == holds && !llvm::is_contained(found, &condition))
      found.push_back(&condition);
  } else if (condition.is(Kind::Not, Kind::Convert)) {
    addImplied(condition[0], holds != condition.is(Kind::Not), found, depth);
  } else if (condition.is(Kind::Boolean)) {
    if ((condition.word() == "and") == holds)
      for (const Node &side : condition.children())
        addImplied(side, holds, found, depth);
  } else if (condition.calleeName() == "bool") {
    addImplied(condition[1], holds, found, depth);
  } else if (condition.is(Kind::Conditional)) {
    if (condition[1].word() == "True" && condition[2].word() == "False")
      addImplied(condition[0], holds, found, depth);
  } else if (depth > 0) {
    const Variable *variable = condition.is(Kind::Name) ? unit.variableOf(condition) : nullptr;
    if (variable && variable->first && variable->first->up().is(Kind::Assign))
      addImplied(variable->first->up()[1], holds, found, depth - 1);
    else if (const Node *given =
                 condition.is(Kind::Attribute) ? fields.lookup(condition.word()) : nullptr)
      addImplied(*given, holds, found, depth - 1);
  }
}

SmallVector<const Node *, 1> CudaTests::guarding(const Node &node) const {
  SmallVector<const Node *, 1> found;
  if (tests.empty())
    return found;
  // `autocast(enabled=is_cuda)` is as good as an `if`.
  if (node.is(Kind::Call))
    addImplied(node.argument(-1, "enabled"), true, found);
  for (const Node *part = &node; part->up().exists(); part = &part->up()) {
    const Node &above = part->up();
    if (above.is(Kind::If, Kind::Conditional) && (part == &above[1] || part == &above[2]))
      addImplied(above[0], part == &above[1], found);
    else if (above.is(Kind::Boolean) && part == &above[1])
      addImplied(above[0], above.word() == "and", found);
    else if (const auto exit = exits.find(&above); exit != exits.end())
      for (const Node *branch : exit->second)
        if (branch < part)
          addImplied((*branch)[0], false, found);
  }
  // A test guards no part of itself, whatever a variable that it sets goes on to guard.
  llvm::erase_if(found, [&](const Node *test) { return test->contains(node); });
  return found;
}

std::vector<CudaTests::Verdict> CudaTests::inTheWayOf(StringRef device) const {
  std::vector<Verdict> verdicts;
  if (tests.empty())
    return verdicts;
  llvm::DenseMap<const Node *, unsigned> contents;
  for (const Node &node : unit.nodes)
    if (const unsigned content = node.up().exists() ? contentOf(unit, node) : 0)
      for (const Node *test : guarding(node))
        contents[test] |= content;
  for (const Node *test : tests) {
    const Node &condition = conditionOf(*test);
    const Node &user = condition.up();
    SmallVector<const Node *, 1> needed;
    if (user.is(Kind::Assert) && &user[0] == &condition)
      addImplied(condition, true, needed);
    else if (user.is(Kind::If) && (stopsProgram(user[1]) || stopsProgram(user[2])))
      addImplied(condition, stopsProgram(user[2]), needed);
    // A macro of C++ buries its condition.
    if (unit.language == Language::Cxx && test->start[-1] != '!' &&
        valueOnCuda(unit, *test) == true &&
        findAround(*test,
                   [&](const Node &above) {
                     return above.is(Kind::Assert) && above[0].contains(*test);
                   }) &&
        !test->up().is(Kind::Compare) && test->up().word() != "or")
      needed.push_back(test);
    const unsigned content = contents.lookup(test);
    const bool isOnItsOwn =
        user.is(Kind::If, Kind::Conditional, Kind::Assert) ||
        (user.is(Kind::Assign) && user[0].is(Kind::Name) && unit.around(user).isFunction());
    // In a branch for a device that is known to be CUDA, it asks just what it should.
    const bool isInBranchForCuda = llvm::any_of(guarding(*test), [&](const Node *outer) {
      return !asksAvailability(unit, *outer) &&
             !llvm::is_contained(llvm::map_range(verdicts, std::mem_fn(&Verdict::test)), outer);
    });
    if (isInBranchForCuda || isLogged(*test) || hasPathFor(unit, *test, device, true))
      continue;
    // The last arm of a ladder only turns away what no arm knows.
    if (llvm::is_contained(needed, test) &&
        (asksAvailability(unit, *test) || !user.up().is(Kind::If)))
      verdicts.push_back({test, Verdict::Demands});
    else if (!asksAvailability(unit, *test) && decidesTransfer(user, content))
      verdicts.push_back({test, Verdict::Places});
    else if (!asksAvailability(unit, *test) || ((content & ~Transfer) == Fixed && isOnItsOwn) ||
             (user.is(Kind::Keyword) && among<"cuda-options">(user.word())))
      continue;
    else
      verdicts.push_back({test, (content & Placement) != 0 || !isOnItsOwn ? Verdict::Places
                                : content == 0                            ? Verdict::Unclear
                                                                          : Verdict::Skips});
  }
  return verdicts;
}

} // namespace tidy::source
