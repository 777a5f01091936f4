#include "checks/source/Regions.h"

namespace tidy::source {
namespace {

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
      !findWithin(file.unit.holds(maker) ? file.unit.root() : maker, [](const Node &key) {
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
  if (update.amount != 0 && !maker.hasSplat() && !maker.argument(-1, "fused").exists()) {
    file.report(unsafeCapture, update, "the scaler reads on the host whether a gradient overflowed",
                "make the optimizer with `fused=True`, or step it after the replay",
                [&file, &update](const Target &target) {
                  return worstOver(file, update, target, [&](Mode mode) {
                    return mode == Mode::Captured ? target.stack->on(Situation::HostSync)
                                                  : Behaviour();
                  });
                });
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
