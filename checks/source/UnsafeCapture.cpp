#include "checks/source/Regions.h"

namespace tidy::source {
namespace {

constexpr StringRef unsafeCapture = "unsafe-capture";

/// With `needsRegion`, only where the program itself captures the event.
BehaviourOn whenReplayed(const Examination &file, const Occurrence &event, StringRef fault,
                         bool needsRegion) {
  return [&file, &event, fault, needsRegion](const Target &target) {
    return worstOver(file, event, target, [&](Mode mode) {
      return mode == Mode::Captured && (!needsRegion || isEnclosed(file, event, target))
                 ? regionFault(fault)
                 : Behaviour();
    });
  };
}

void reportHostValue(Examination &file, const Occurrence &draw, bool isUsed) {
  const bool isClock = draw.cause == Origin::Clock;
  file.report(unsafeCapture, draw,
              fmt::format(isClock
                              ? fmt::runtime("`{}` reads the clock only once, in the capture")
                              : fmt::runtime("`{}` draws on the host only once, in the capture"),
                          draw.at->calleeName()),
              isClock ? "measure around `replay`"
                      : "draw it on the device and select with `where`, or draw it before each "
                        "replay and `copy_` it into a tensor",
              whenReplayed(file, draw, "stale", !isUsed));
}

void reportFrozen(Examination &file, const Occurrence &use) {
  // A size that changes is a `dynamic-shape`.
  if (file.analysis.find(Event::Sized, *use.at))
    return;
  const bool isDrawn = use.cause != Origin::Counter;
  if (isDrawn && file.analysis.find(Event::HostValue, file.analysis.program.nodeAt(use.origin)))
    return;
  file.report(unsafeCapture, use,
              fmt::format("{} changes from step to step on the host, and is captured as it is now",
                          quoted(*use.about, "this number")),
              "keep it in a tensor on the device, and change that in place",
              whenReplayed(file, use, "stale", !isDrawn && !use.reach.isInModel));
}

void reportUpdate(Examination &file, const Occurrence &update) {
  const Program &program = file.analysis.program;
  const Node &maker = program.nodeAt(update.origin);
  const Node &capturable = maker.argument(-1, "capturable");
  if (among<"capturable-optimizers">(update.name) && !maker.hasSplat() &&
      (!capturable.exists() || capturable.word() == "False") &&
      !findWithin(maker, [](const Node &key) {
        return key.is(Kind::String) && key.word() == "capturable";
      })) {
    file.offerFix(
        file.report(unsafeCapture, update,
                    fmt::format("this `{}` was not made with `capturable=True`", update.name),
                    "pass `capturable=True` where it is made",
                    whenReplayed(file, update, "uncapturable", false)),
        update);
    return;
  }
  const Node &rate = maker.argument(1, "lr");
  if (update.subject && !maker.hasSplat() &&
      (!rate.exists() || literalNumber(rate) || rate.is(Kind::Attribute))) {
    Diagnosis &diagnosis = file.report(
        unsafeCapture, update,
        "a scheduler changes the learning rate, which is captured as it is now",
        "give the optimizer its `lr` as a tensor on the device, which schedulers change in place",
        whenReplayed(file, update, "stale", true));
    diagnosis.finding.notes.push_back("the scheduler is made at " +
                                      file.placeOf(update.subject, diagnosis.finding));
  }
}

bool isCallOf(const Node &node, StringRef name) { return node.calleeName() == name; }

/// The names and fields that captured code reads before it sets them, and those that it sets.
struct Captured {
  SmallVector<const Node *> inputs;
  SmallVector<const Node *> outputs;

  static bool holds(ArrayRef<const Node *> all, const Node &name) {
    return llvm::any_of(all, [&](const Node *each) {
      return name.is(Kind::Attribute) ? each->text() == name.text() : areSame(*each, name);
    });
  }

  void add(const Node &code) {
    if (code.is(Kind::Assign)) {
      add(code[1]);
      add(code[0]);
    } else if (code.is(Kind::Name) || (code.is(Kind::Attribute) && code[0].is(Kind::Name) &&
                                       isOneOf(code[0].word(), {"self", "this"}))) {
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

void checkReplays(Examination &file, const Occurrence &capture) {
  const Captured captured = capturedBy(capture);
  const BehaviourOn stale = whenReplayed(file, capture, "stale-input", true);
  for (const Node *code : replayersOf(file, capture))
    forEachWithin(*code, [&](const Node &name) {
      const Node &user = name.up();
      const Node *branch =
          findAround(*capture.at, [](const Node &above) { return above.is(Kind::If); });
      if (!name.is(Kind::Name, Kind::Attribute) || user.is(Kind::Parameter) ||
          (branch && code->contains(*branch) && (*branch)[1].contains(name)))
        return;
      if (user.calleeName() == "append" && &user[1] == &name && code->isLoop() &&
          Captured::holds(captured.outputs, name)) {
        file.report(unsafeCapture, name,
                    fmt::format("{} is kept, but the next replay writes over it",
                                quoted(name, "this output")),
                    "keep a `clone` of it", stale);
        return;
      }
      const bool isCopied = findWithin(*code, [&](const Node &copy) {
        return isCallOf(copy, "copy_") && mentions(copy.argument(0), name);
      });
      if (!isTarget(name) || !Captured::holds(captured.inputs, name) || isCopied ||
          (user.is(Kind::AugAssign) && !file.analysis.guessOf(name).is(Type::Number)))
        return;
      Diagnosis &diagnosis = file.report(
          unsafeCapture, name,
          fmt::format("{} gets a new value, but the graph keeps the one that it was captured with",
                      quoted(name, "this input")),
          "keep it in one tensor on the device, and fill that with `copy_`", stale);
      diagnosis.finding.notes.push_back("the graph is captured at " +
                                        file.placeOf(capture.node, diagnosis.finding));
      Occurrence rebinding{{.what = Event::Rebound,
                            .name = "input",
                            .reach = capture.reach,
                            .framework = capture.framework},
                           &user,
                           &name};
      file.offerFix(diagnosis, file.madeUp.emplace_back(std::move(rebinding)));
    });
}

} // namespace

void checkUnsafeCapture(Examination &file) {
  llvm::DenseSet<const Node *> used;
  for (const Occurrence &use : file.occurrences())
    if (use.what == Event::Frozen)
      used.insert(&file.analysis.program.nodeAt(use.origin));
  for (const Occurrence &event : file.occurrences())
    switch (event.what) {
    case Event::HostValue:
      reportHostValue(file, event, used.contains(event.at));
      break;
    case Event::Frozen:
      reportFrozen(file, event);
      break;
    case Event::Rebound:
      file.offerFix(
          file.report(
              unsafeCapture, event,
              fmt::format("{} becomes a new tensor, so each replay starts from its old value",
                          quoted(*event.about, "this state")),
              "make it a tensor before the capture, and change that in place, with `add_` "
              "or `copy_`",
              whenReplayed(file, event, "stale-input", false)),
          event);
      break;
    case Event::Update:
      reportUpdate(file, event);
      break;
    case Event::Capture:
      checkReplays(file, event);
      break;
    default:
      break;
    }
}

} // namespace tidy::source
