// What the rules share: locations, quotations, and the chain from the step to the line.
#pragma once

#include "checks/source/Checks.h"
#include "fixits/source/Rewrites.h"
#include "lint/support/Text.h"

#include <deque>

namespace tidy::source {

using BehaviourOn = std::function<Behaviour(const Target &)>;

/// A finding before the targets have judged it. Its line's text is added after that.
struct Diagnosis {
  Finding finding;
  unsigned offset = 0;
  BehaviourOn behaviourOn;
  /// Null for code that has no tree, whose finding comes with its site.
  const Node *node = nullptr;
  /// Worked out only for a finding that some target has.
  std::function<Fix()> makeFix;
  /// If the fault is not known to be part of a step: the code of which that is in doubt.
  const Node *doubt = nullptr;
  /// It leaves the verdict open, but blocks no commit.
  bool isRemark = false;
  /// How a step gets there, if one does.
  const Reach *reach = nullptr;
  /// Other fixes are only for PyTorch.
  bool fixesAnyFramework = false;
};

/// One module under examination, for one of its frameworks.
class Examination {
public:
  const Analysis &analysis;
  const Unit &unit;
  const FrameworkUse &use;
  const Framework framework;
  const Settings &settings;
  const std::vector<Target> targets;
  std::deque<Diagnosis> found;
  /// What `applySilencers` has taken out of `found`.
  std::deque<Diagnosis> silenced;
  /// The backend that the rules of a move are asking about, and to which the fixes go. May be null.
  const FrameworkFacts *backend = nullptr;

  /// Events that a rule has worked out itself, for their fixes.
  std::deque<Occurrence> madeUp;

  /// Those of this framework.
  auto occurrences() const {
    return llvm::make_filter_range(
        analysis.occurrences, [&](const Occurrence &each) { return each.framework == framework; });
  }
  bool uses(Framework wanted) const { return framework == wanted; }
  bool isMain() const { return framework == use.main; }
  /// Null if it has none that this code can reach, as C++ cannot reach PyTorch/XLA.
  const FrameworkFacts *backendFor(const Target &target) const;
  /// Those of the targets, each once; or else one that is null.
  SmallVector<const FrameworkFacts *> backends() const;
  bool movesToXla() const { return backend && backend->isXla(); }

  Diagnosis &report(StringRef rule, const Node &place, std::string message, std::string help,
                    BehaviourOn behaviourOn);
  /// With the calls by which a step gets there, and where its number comes from.
  Diagnosis &report(StringRef rule, const Occurrence &event, std::string message, std::string help,
                    BehaviourOn behaviourOn);

  void offerFix(Diagnosis &diagnosis, const Occurrence &event) const;

  /// `torch.where` or `torch::where`, in backticks.
  std::string named(StringRef member) const;
  /// "line 12", with the file's name if it is not that of the finding.
  std::string placeOf(Spot spot, const Finding &finding) const;
  /// The calls in the file, by the last name of their callees.
  std::vector<const Node *> callsOf(std::initializer_list<StringRef> names) const;

private:
  Location locationOf(Spot spot) const;
  void addReach(Finding &finding, const Occurrence &event) const;
  void addRegion(Finding &finding, const Occurrence &event) const;
  void addFollowers(Finding &finding, const Occurrence &event) const;
};

// One for each rule, in the file of its name.
void checkBlendedSelect(Examination &file);
void checkBrokenReplicas(Examination &file);
void checkCudaBackend(Examination &file);
void checkCudaMixedPrecision(Examination &file);
void checkDataDependentControlFlow(Examination &file);
void checkDataDependentShape(Examination &file);
void checkDeprecatedApi(Examination &file);
void checkDeviceCheckpoint(Examination &file);
void checkDynamicShape(Examination &file);
void checkGraphBreak(Examination &file);
void checkHardcodedDevice(Examination &file);
void checkHostSync(Examination &file);
void checkHostUpload(Examination &file);
void checkOutsideStrategy(Examination &file);
void checkRecompilation(Examination &file);
void checkSlowLoader(Examination &file);
void checkUnendedStep(Examination &file);
void checkUnsafeCapture(Examination &file);
void checkUnsupportedApi(Examination &file);
void checkUnsupportedDType(Examination &file);
void checkUnsupportedOp(Examination &file);
void checkWastedTiles(Examination &file);

// UncheckedCode.cpp.
/// Returns where the first gap is; nothing if there is none.
std::optional<unsigned> checkUncheckedCode(Examination &file, bool hasRoots);
/// Turns a fault that a step only may reach into a finding of `unchecked-code`.
void weakenToDoubt(const Examination &file, Diagnosis &diagnosis);

/// Takes out what comments silence, and returns a note for each rule that one names in vain.
std::vector<Finding> applySilencers(std::deque<Examination> &files);
/// Has each finding under a `# noqa` show the comment that works, and adds a note for each other
/// `# noqa` that names a rule.
void pointOutNoQas(const Unit &unit, std::vector<Finding> &findings);

// Batches.cpp: how batches are made, for the rules that judge that.
struct Batching {
  const Node *call;
  const Node *size;
  /// The argument that drops a last, smaller batch, and its name.
  const Node *drops;
  StringRef keyword;
  /// What repeats for ever has no last batch.
  bool isEndless = false;
};
/// The loaders that feed training, or the datasets of TensorFlow.
std::vector<Batching> batchingsOf(const Examination &file);

BehaviourOn inSituation(Situation situation);
/// For a fault of the framework itself, whatever the chip.
BehaviourOn onEveryTarget(const Fault &fault);
/// On the targets that have a backend for PyTorch, or only on those with this one.
BehaviourOn onBackends(const Fault &fault, const FrameworkFacts *only = nullptr);
BehaviourOn onBackends(Situation situation);
/// Each backend's own fault of this name, or else that of cuda.toml, if either has one.
BehaviourOn onBackends(StringRef fault);
/// A fault of JAX or of TensorFlow, whichever the file is examined for.
BehaviourOn onTracer(const Examination &file, StringRef fault);
/// Where TensorFlow is told to compile the event with XLA; elsewhere `otherwise`.
BehaviourOn underJitCompile(const Event &event, BehaviourOn otherwise);
inline BehaviourOn onXla(StringRef fault) {
  return onBackends(torchXlaFacts().faults.at(fault), &torchXlaFacts());
}

/// The code in backticks if it is short, else `otherwise`.
std::string quoted(const Node &node, StringRef otherwise);
/// Of a size that a call or a slice is given.
std::string sizeOf(const Event &sized);

} // namespace tidy::source
