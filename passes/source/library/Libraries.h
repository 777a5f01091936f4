// What the libraries mean: targets/frameworks/libraries.toml, which explains each role.
#pragma once

#include "passes/source/ir/Unit.h"
#include "passes/source/library/Words.h"

#include <map>

namespace tidy::source {

// clang-format off
enum class Role : uint8_t {
  None,
  Convert, Print, Length, Range, Count, Zip, Sort, Filter, Iterate, Next, Collect, Extreme, Sum,
  TestAll, Map, Dict, Query, GetAttribute, SetAttribute, Import, Globals, Same, Second, Inert, Clock,
  Random, Choose, Math, Numpy, HostLibrary, Partial, MethodCaller, Namespace, NamedTuple, Exit,
  Generic, Member, Thread, Once, Rare, Options, ClipNorm, TensorFunction, Loader, DataInMemory,
  Device, Synchronize, Backward, Gradients, Distribution, Optimizer, CallFirst, Weight,
  WrapModel, Layer, Model, Pretrained, Save, Compiling, Exporting, HasCuda, DefineOperator, Accelerator, DeviceLoader,
  EndStep, XlaUpdate, Launch, Collective, TraceExample, Export, Capture, Graphed, Disable, Opaque,
  HigherOrder, UnderDynamo, UnderExport, Capturing, Tracing, Logger, Handle, Scheduler, Compile, Transform, Vectorise,
  TraceOperands, MapTree, ArrayFunction, ArrayLibrary, ToHost, ToDevice, Strategy, KerasModel,
  KerasOptimizer, KerasFunction
};
// clang-format on

/// Of a call, by the dotted name of its callee. That of a builtin has no dot.
Role roleOf(StringRef path);

/// Functions that a library calls on every step.
struct RootRule {
  /// What such a function is, for a message.
  std::string what;
  /// Empty for all.
  std::vector<Framework> frameworks;
  WordList methods;
  /// The class, or one of its ancestors, is among the first, if there are any, and not the second.
  WordList classes;
  WordList unless;
  /// How many of its parameters must be declared as tensors.
  size_t tensors = 0;
  bool takesFunctions = false;
  bool collates = false;
  bool isInModel = false;
  bool isTraced = false;
  /// What it is given, by position and by name: `model`, `outputs`, `counter` or `any`. If it says
  /// nothing of positions, the parameters may be tensors.
  std::vector<std::string> parameters;
  std::map<std::string, std::string, std::less<>> keywords;
};
/// Of two that fit, the first counts.
ArrayRef<RootRule> rootRules();

/// By the first part of a dotted name. A library that is built on a framework counts as that.
Framework frameworkOf(StringRef path);
/// Whether the dotted name lies in a framework for which there are no rules.
bool isInOtherFramework(StringRef path);
/// The name under which torch.toml lists a function; empty if it is in no namespace of those.
std::string torchNameOf(StringRef path);
/// The name that target files have for a type of torch's, or for the method that converts to it.
StringRef dtypeOfTorch(StringRef name);
/// Whether any name or string within the node is among these.
bool namesAny(const Node &node, bool (*isAmong)(StringRef));

/// Notes in each variable what its uses give away.
void findUsage(Unit &unit);

} // namespace tidy::source
