// What an event costs in each region that encloses it, on one target.
#pragma once

#include "checks/source/Examination.h"

namespace tidy::source {

/// How a target runs the code of a region.
enum class Mode : uint8_t {
  /// Regions mean nothing to it here, so its own behaviours hold.
  Plain,
  Outside,
  Compiled,
  Whole,
  Exported,
  StrictlyExported,
  Captured
};
inline bool isTracedByPython(Mode mode) { return mode >= Mode::Compiled && mode < Mode::Captured; }

Mode modeOf(const Examination &file, const Target &target, Region region);
/// Whether the program itself opens such a region, and the target runs it as that kind.
bool countsAsWritten(const Examination &file, const Target &target, Region region);
/// Whether one of the event's regions does.
bool isEnclosed(const Examination &file, const Event &event, const Target &target);
/// The gravest over the event's regions.
Behaviour worstOver(const Examination &file, const Event &event, const Target &target,
                    llvm::function_ref<Behaviour(Mode)> behaviourIn);

/// One of torch-regions.toml.
const Behaviour &regionFault(StringRef name);
/// What happens where a tracer breaks or fails at this entry of dynamo.toml; else nothing. Its
/// place tells whether a break costs the whole function.
std::optional<Behaviour> onBreak(StringRef form, Mode mode, const Node *at = nullptr);
/// For a wait, a branch or a size, given what it costs where no region counts.
BehaviourOn inRegions(const Examination &file, const Occurrence &event, Situation situation,
                      BehaviourOn plainly);
/// The same for a size that varies or a missing operator, which no tracer minds, but which a
/// vendor's stack may treat in another way under `torch.compile`.
BehaviourOn orAsCompiled(const Examination &file, const Event &event, Situation situation,
                         BehaviourOn eagerly);
/// The fault, where the event is captured. With `needsRegion`, only by the program itself.
BehaviourOn whenReplayed(const Examination &file, const Occurrence &event, StringRef fault,
                         bool needsRegion);
/// Of the read or the selection that a branch or a size follows from.
Situation situationOf(Origin::Cause cause);
/// What that read or selection costs.
Behaviour costOfCause(const Examination &file, const Event &event, const Target &target);
/// Which tracers a fix of the event must satisfy.
Purpose purposeOf(const Examination &file, const Event &event);

// Replays.cpp.
inline constexpr StringRef unsafeCapture = "unsafe-capture";
/// Reports what the code that replays a graph does wrong with its inputs and outputs.
void checkReplays(Examination &file, const Occurrence &capture);

// Forms.cpp.
/// The entry of dynamo.toml for a wait, a branch or a size.
std::string formOf(const Examination &file, const Occurrence &event);
enum class Settled : uint8_t { No, Perhaps, Yes };
/// Whether a `torch._check` before the condition decides it.
Settled settledByCheck(const Node &condition);

} // namespace tidy::source
