// What the rules for Python share: locations, quotations, and the chain from cause to effect.
#pragma once

#include "fixits/python/Rewrites.h"
#include "lint/findings/UncheckedCode.h"
#include "lint/settings/Settings.h"
#include "lint/support/Text.h"

#include <deque>

namespace tidy::python {

using BehaviourOn = std::function<Behaviour(const Target &)>;

/// A finding before the targets have judged it. Its line's text is added after that.
struct Diagnosis {
  Finding finding;
  unsigned offset = 0;
  BehaviourOn behaviourOn;
  const Scope *scope = nullptr;
  /// Worked out only for a finding that some target has.
  std::function<Fix()> makeFix;
  /// If the fault is not known to be part of a step: the function of which that is in doubt.
  const Scope *suspect = nullptr;
};

/// One program under examination, for one of its frameworks.
class Examination {
public:
  const Program &program;
  const Settings &settings;
  /// Whether some target is reached through PyTorch/XLA.
  bool movesToXla = false;
  std::deque<Diagnosis> found;

  Diagnosis &report(StringRef rule, const Node &place, std::string message, std::string help,
                    BehaviourOn behaviourOn);
  /// With the reason why it runs on every step, and where its number comes from.
  Diagnosis &report(StringRef rule, const Event &event, std::string message, std::string help,
                    BehaviourOn behaviourOn);

  bool uses(Framework framework) const { return program.framework == framework; }
};

void checkControlFlow(Examination &file);
void checkDataDependentShape(Examination &file);
void checkDynamicShape(Examination &file);
void checkHardcodedDevice(Examination &file);
void checkHostSync(Examination &file);
void checkLoaders(Examination &file);
void checkMigration(Examination &file);
void checkSupport(Examination &file);
void reportGap(Examination &file, const Gap &gap);
/// Turns a suspect's fault into a finding of `unchecked-code`.
void weakenToDoubt(const Program &program, Diagnosis &diagnosis);

/// Takes out what `# noqa` covers, and returns a note for each rule that one names in vain.
std::vector<Finding> applyNoQa(std::deque<Examination> &files);

bool isReachedThroughXla(const Target &target);
BehaviourOn inSituation(Situation situation);
/// For a fault of the framework itself, whatever the chip.
BehaviourOn onEveryTarget(const Fault &fault);
BehaviourOn onXlaTargets(const Fault &fault);

/// The code in backticks if it is short, else `otherwise`.
std::string quoted(const Node &node, StringRef otherwise);

} // namespace tidy::python
