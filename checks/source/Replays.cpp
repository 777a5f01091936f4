// The half of `unsafe-capture` that is about the code around a graph: what feeds and replays it.
#include "checks/source/Regions.h"

namespace tidy::source {
namespace {

bool isCallOf(const Node &node, StringRef name) { return node.calleeName() == name; }

/// A name, a field, or an entry of a dict.
bool isHolder(const Node &node) {
  return node.is(Kind::Name) ||
         (node.is(Kind::Attribute) && node[0].is(Kind::Name) &&
          isOneOf(node[0].word(), {"self", "this"})) ||
         (node.is(Kind::Subscript) && node[1].is(Kind::String) && isHolder(node[0]));
}

/// The names and fields that captured code reads before it sets them, and those that it sets.
struct Captured {
  SmallVector<const Node *> inputs;
  SmallVector<const Node *> outputs;
  bool updatesWeights = false;

  static bool holds(ArrayRef<const Node *> all, const Node &name) {
    return llvm::any_of(all, [&](const Node *each) {
      return name.is(Kind::Name) ? areSame(*each, name) : each->text() == name.text();
    });
  }

  void add(const Node &code) {
    updatesWeights |= isCallOf(code, "step");
    if (code.is(Kind::Assign)) {
      add(code[1]);
      add(code[0]);
    } else if (isHolder(code)) {
      if (isTarget(code) && !code.up().is(Kind::AugAssign))
        outputs.push_back(&code);
      else if (!holds(outputs, code) && !callOf(code).exists())
        inputs.push_back(&code);
    } else {
      for (const Node &part : code.children())
        add(part);
    }
  }
};

Captured capturedBy(const Occurrence &capture) {
  Captured captured;
  for (const Node &statement : capture.about->children())
    if (statement.start > capture.at->start) {
      if (isCallOf(statement[0], "capture_end"))
        break;
      captured.add(statement);
    }
  return captured;
}

/// The loops and the methods that replay a graph, and do not capture it again each time.
SmallVector<const Node *> replayersOf(const Examination &file, const Occurrence &capture) {
  const Scope &scope = file.unit.around(*capture.at);
  SmallVector<const Node *> found;
  for (const Node *replay : file.callsOf({"replay"})) {
    const Scope &own = file.unit.around(*replay);
    const Node *loop = findAround(*replay, std::mem_fn(&Node::isLoop));
    const Node *code = loop ? loop : own.node;
    const bool isRelated =
        &own == &scope || own.parent == &scope || (own.owner() && own.owner() == scope.owner());
    const bool recaptures =
        code->contains(*capture.at) && !findAround(*capture.at, [&](const Node &above) {
          return above.is(Kind::If) && code->contains(above);
        });
    if (isRelated && !recaptures && !llvm::is_contained(found, code))
      found.push_back(code);
  }
  return found;
}

/// `outputs.append(loss.detach())` keeps the graph's own memory.
void checkKeptOutput(Examination &file, const Occurrence &capture, const Captured &captured,
                     const Node &append) {
  const Node *kept = &append[1];
  while (isOneOf(kept->calleeName(), {"detach", "squeeze", "unsqueeze", "view"}))
    kept = &(*kept)[0][0];
  if (isHolder(*kept) && Captured::holds(captured.outputs, *kept))
    file.report(
        unsafeCapture, *kept,
        fmt::format("{} is kept, but the next replay writes over it", quoted(*kept, "this output")),
        "keep a `clone` of it", whenReplayed(file, capture, "stale-input", true));
}

void checkNewValue(Examination &file, const Occurrence &capture, const Captured &captured,
                   const Node &target, const Node &replayer) {
  const Node &change = target.up();
  const Node &input = target.is(Kind::Attribute) && target.word() == "data" ? target[0] : target;
  const bool isRate =
      target.is(Kind::Subscript) && target[1].word() == "lr" && captured.updatesWeights;
  if (!isRate && (!isHolder(input) || !Captured::holds(captured.inputs, input)))
    return;
  // It may be on its way into the captured tensor, or be that tensor again.
  const bool isCopied = findWithin(replayer, [&](const Node &copy) {
    return isCallOf(copy, "copy_") && mentions(copy.argument(0), target);
  });
  const bool isSame = change.is(Kind::AugAssign) ? !file.analysis.guessOf(target).is(Type::Number)
                                                 : change[1].calleeName().ends_with("_") &&
                                                       areSame(change[1][0][0], target);
  if (isCopied || isSame)
    return;
  Diagnosis &diagnosis = file.report(
      unsafeCapture, target,
      fmt::format("{} gets a new value, but the graph keeps the one that it was captured with",
                  quoted(target, "this input")),
      isRate ? "give the optimizer its `lr` as a tensor on the device, and change that with `fill_`"
             : "keep it in one tensor on the device, and fill that with `copy_`",
      whenReplayed(file, capture, "stale-input", true));
  diagnosis.finding.notes.push_back("the graph is captured at " +
                                    file.placeOf(capture.node, diagnosis.finding));
  if (&input == &target && !target.is(Kind::Subscript))
    file.offerFix(diagnosis, file.madeUp.emplace_back(Event{.what = Event::Rebound,
                                                            .name = "input",
                                                            .reach = capture.reach,
                                                            .framework = capture.framework},
                                                      &change, &target));
}

} // namespace

void checkReplays(Examination &file, const Occurrence &capture) {
  const Captured captured = capturedBy(capture);
  // A loop may capture on one of its trips, and that arm is no part of the replay.
  const Node *branch =
      findAround(*capture.at, [](const Node &above) { return above.is(Kind::If); });
  for (const Node *replayer : replayersOf(file, capture))
    forEachWithin(*replayer, [&](const Node &node) {
      if (branch && replayer->contains(*branch) && (*branch)[1].contains(node))
        return;
      if (isCallOf(node, "append") && replayer->isLoop())
        checkKeptOutput(file, capture, captured, node);
      else if (isTarget(node) && !node.up().is(Kind::Parameter))
        checkNewValue(file, capture, captured, node, *replayer);
    });
}

} // namespace tidy::source
