// What a chip's software stack does with a model. docs/target-files.md describes the files behind
// it.
#pragma once

#include "lint/constraints/Constraint.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringMap.h"

#include <map>
#include <memory>

namespace tidy {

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

/// What a stack makes of a step of PyTorch, if it is one of PyTorch's own tracers.
enum class Tracer { None, Compile, Export, Capture };
inline constexpr std::array<llvm::StringRef, 4> tracerNames = {"none", "compile", "export",
                                                               "capture"};

enum class Support { Supported, Missing, Unknown };
inline constexpr std::array<llvm::StringRef, 3> supportNames = {"supported", "missing", "unknown"};

struct OperatorList {
  Support support = Support::Unknown;
  std::vector<std::string> names;
  std::string note;
  Source source;
};

/// The lists and constraints of one file. Stacks that extend one another share them.
struct Table {
  std::vector<OperatorList> lists;
  std::vector<Constraint> constraints;

  /// Fills in the members below.
  void index();
  llvm::StringMap<const OperatorList *, llvm::BumpPtrAllocator> listOf;
  llvm::StringMap<llvm::SmallVector<const Constraint *, 4>, llvm::BumpPtrAllocator> constraintsOf;
  std::vector<const Constraint *> onEveryOperator;
};

/// A table, as one stack uses it.
struct Layer {
  /// Of the file, such as `stacks/tensorrt`.
  std::string name;
  bool hasOnlyLists = false;
  /// The operators whose constraints do not apply.
  std::vector<std::string> lifted;
  std::shared_ptr<const Table> table;
};

/// Whose operator names a stack's lists hold. `Any` and `Unpublished` have no lists.
enum class Vocabulary { Any, Onnx, Aten, Unpublished };
inline constexpr std::array<llvm::StringRef, 4> vocabularyNames = {"any", "onnx", "aten",
                                                                   "unpublished"};

struct OpsetRange {
  int64_t oldest = 0;
  int64_t newest = 0;
  Effect older = Effect::Unknown;
  Effect newer = Effect::Unknown;
  Source source;
};

/// The most of something in a model's file that the stack's loader takes.
struct FileLimit {
  int64_t most = 0;
  Source source;
};

struct DTypeRule {
  std::vector<std::string> names;
  std::vector<std::string> exceptOps;
  Behaviour behaviour;
  /// The type that the stack computes in instead; empty if it keeps the type.
  std::string narrowedTo;
  std::string help;
};

/// The ATen operators that an ONNX operator stands for, where the conditions hold.
struct BridgeEntry {
  std::vector<std::string> aten;
  std::vector<std::pair<std::string, std::vector<std::string>>> attributes;
  std::optional<std::pair<int64_t, int64_t>> rank;
};
using Bridge = std::map<std::string, std::vector<BridgeEntry>>;
const Bridge &atenBridge();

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

/// That the vendor has left a stack.
struct Deprecation {
  std::string reason;
  Source source;
};

struct Stack {
  std::string title;
  std::string version;
  /// Whether it is a target by itself, with no chip.
  bool standalone = false;
  /// The Python module through which a program reaches the chip; empty if it needs none.
  std::string pythonModule;
  std::optional<Deprecation> deprecation;
  std::vector<Source> sources;
  /// One for each situation.
  std::vector<Behaviour> behaviours;
  /// The same under `torch.compile`. Empty unless the stack has an eager mode, which those
  /// describe.
  std::vector<Behaviour> whenCompiled;
  /// For `x[mask] = number`, if that differs from any other size that depends on data.
  std::optional<Behaviour> onMaskedFill;
  /// For a blocking copy to the device in a step, where that is known to cost something.
  Behaviour onUpload;
  Tracer tracer = Tracer::None;
  /// Each type is in one rule at most.
  std::vector<DTypeRule> dtypes;
  /// What it does with weights that one device cannot hold, if it does anything but fail.
  std::optional<Behaviour> onOversize;
  /// External data does not count.
  std::optional<FileLimit> maxFileBytes;
  std::optional<FileLimit> maxIrVersion;

  Vocabulary vocabulary = Vocabulary::Any;
  /// The framework whose program a model stands for; empty if the stack takes the model itself.
  std::string standsFor;
  std::optional<OpsetRange> opsets;
  Support unlisted = Support::Unknown;
  Support custom = Support::Unknown;
  Source unlistedSource;
  bool foldsConstants = false;
  bool trustsDeclaredShapes = false;
  bool takesOnePiece = false;
  /// The lists of a later layer override those of an earlier one.
  std::vector<Layer> layers;

  const Behaviour &on(Situation situation) const {
    return behaviours[static_cast<size_t>(situation)];
  }
  bool hasLists() const { return vocabulary == Vocabulary::Onnx || vocabulary == Vocabulary::Aten; }
  /// The title and the version.
  std::string release() const { return version.empty() ? title : title + " " + version; }

  const OperatorList *listOf(llvm::StringRef name) const;
  OperatorVerdict judge(const OperatorUse &use) const;
  /// For a call in source code, which ends in one of these ATen operators.
  OperatorVerdict judgeAten(llvm::ArrayRef<std::string> candidates) const;
  /// What happens to an operator with this verdict. The cost starts with `prefix`.
  Behaviour onMissing(const OperatorVerdict &verdict, llvm::StringRef prefix = "") const;
  /// What happens to any model, if no list is public.
  Behaviour onUnpublished() const;

  llvm::SmallVector<const Constraint *> constraintsOn(llvm::StringRef op) const;
  size_t constraintCount() const;
  Effect effectOf(const Violation &violation) const;
  Behaviour onViolation(const Violation &violation) const;

  /// Null for a type that the stack takes as it is.
  const DTypeRule *ruleFor(llvm::StringRef dtype) const;
};

} // namespace tidy
