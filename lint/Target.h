// What a chip's software stack does with a model. docs/targets.md describes the files behind it.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tidy {

/// From harmless to fatal.
enum class Effect {
  Accepts,
  Advises,
  Unknown,
  Stalls,
  Recompiles,
  FallsBack,
  ChangesMeaning,
  Refuses
};
inline constexpr std::array<llvm::StringRef, 8> effectNames = {
    "accepts",    "advises",    "unknown",         "stalls",
    "recompiles", "falls-back", "changes-meaning", "refuses"};

/// The situations to which every stack states its response.
enum class Situation {
  DynamicShape,
  DynamicBatch,
  DataDependentShape,
  DataDependentBranch,
  DataDependentLoop,
  MissingOp,
  HostSync,
  CudaDevice,
  CudaOrCpu
};
inline constexpr std::array<llvm::StringRef, 9> situationNames = {"dynamic-shape",
                                                                  "dynamic-batch",
                                                                  "data-dependent-shape",
                                                                  "data-dependent-branch",
                                                                  "data-dependent-loop",
                                                                  "missing-op",
                                                                  "host-sync",
                                                                  "cuda-device",
                                                                  "cuda-or-cpu"};

/// Where a vendor fact was read.
struct Source {
  std::string ref;
  std::string evidence;
};

struct Behaviour {
  Effect effect = Effect::Accepts;
  std::string cost;
  Source source;
};

enum class Support { Supported, Missing, Unknown };
inline constexpr std::array<llvm::StringRef, 3> supportNames = {"supported", "missing", "unknown"};

struct OperatorList {
  Support support = Support::Unknown;
  std::string note;
  Source source;
};

/// Whose operator names a stack's lists hold. `Any` means that it has no lists.
enum class Vocabulary { Any, Onnx, Aten };
inline constexpr std::array<llvm::StringRef, 3> vocabularyNames = {"any", "onnx", "aten"};

struct OpsetRange {
  int64_t oldest = 0;
  int64_t newest = 0;
  Effect older = Effect::Unknown;
  Effect newer = Effect::Unknown;
  Source source;
};

struct DTypeRule {
  std::vector<std::string> names;
  std::vector<std::string> exceptOps;
  Behaviour behaviour;
};

/// The ATen operators that an ONNX operator stands for, where the conditions hold.
struct BridgeEntry {
  std::vector<std::string> aten;
  std::vector<std::pair<std::string, std::vector<std::string>>> attributes;
  std::optional<std::pair<int64_t, int64_t>> rank;
};
using Bridge = llvm::StringMap<std::vector<BridgeEntry>>;

/// One node, as much of it as a stack needs to judge its operator.
struct OperatorUse {
  /// `Conv`, or `com.microsoft.Gelu` outside the default domain.
  llvm::StringRef name;
  bool isStandard = true;
  std::optional<int64_t> rank;
  /// A string or integer attribute as text, with its default applied.
  llvm::function_ref<std::optional<std::string>(llvm::StringRef)> attribute;
};

struct OperatorVerdict {
  Support support = Support::Supported;
  /// Null where no list names the operator.
  const OperatorList *list = nullptr;
  /// The operators of the stack's vocabulary through which the verdict was reached.
  std::vector<std::string> via;

  /// The list's remark, in brackets after a space.
  std::string note() const { return list && !list->note.empty() ? " (" + list->note + ")" : ""; }
};

struct Stack {
  std::string name;
  std::string title;
  std::string version;
  /// Whether it is a target by itself, with no chip.
  bool standalone = false;
  std::vector<Source> sources;
  std::array<Behaviour, situationNames.size()> behaviours;
  std::vector<DTypeRule> dtypes;

  Vocabulary vocabulary = Vocabulary::Any;
  std::optional<OpsetRange> opsets;
  std::vector<OperatorList> lists;
  /// Indices into `lists`.
  llvm::StringMap<size_t> listOf;
  Support unlisted = Support::Unknown;
  Support custom = Support::Unknown;
  Source unlistedSource;
  Bridge bridge;

  const Behaviour &on(Situation situation) const {
    return behaviours[static_cast<size_t>(situation)];
  }
  OperatorVerdict judge(const OperatorUse &use) const;
  /// For a call in source code, which ends in one of these ATen operators.
  OperatorVerdict judgeAten(llvm::ArrayRef<std::string> candidates) const;
  /// What happens to an operator with this verdict. The cost starts with `prefix`.
  Behaviour onMissing(const OperatorVerdict &verdict, llvm::StringRef prefix = "") const;
  const DTypeRule *ruleFor(llvm::StringRef dtype) const;
};

struct Target {
  /// `chip:stack`, or the stack alone if it is standalone.
  std::string name;
  std::string chipTitle;
  Stack stack;
};

inline constexpr llvm::StringRef defaultTarget = "generic-static";

/// Loads `CHIP`, `CHIP:STACK` or a standalone stack.
llvm::Expected<Target> loadTarget(llvm::StringRef name);

/// Loads each once. No name means the default target.
llvm::Expected<std::vector<Target>> loadTargets(llvm::ArrayRef<std::string> names);

/// The full name of every target, with each chip's default stack first.
llvm::Expected<std::vector<std::string>> targetNames();

} // namespace tidy
