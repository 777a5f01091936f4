// The rewrites of source code. Each decides first, and changes nothing: it gives edits with their
// safety, the reason why it refuses, or an empty fix where the code is not of its form.
#pragma once

#include "lint/findings/Fix.h"
#include "passes/source/library/Frameworks.h"
#include "passes/source/solve/Analysis.h"

namespace tidy::source {

/// How the code at an event is run, over all its targets. A fix must suit each.
struct Purpose {
  bool compiles = false;
  bool exports = false;
  bool captures = false;
  /// By a stack that is none of PyTorch's tracers, such as PyTorch/XLA.
  bool runsPlainly = false;
};

/// The best of the rewrites below for an event. In Choose.cpp.
Fix fixFor(const Analysis &analysis, const Occurrence &event, Purpose purpose);

/// Both as one, which is never safe; or the refusal of either. In FixBuilder.cpp.
Fix combined(Fix one, const Fix &other);

/// `if c: return a` and `return b` to `return torch.where(c, a, b)`.
Fix selectWithWhere(const Analysis &analysis, const Occurrence &branch);
/// `c * a + (1 - c) * b` to `torch.where(c, a, b)`.
Fix unblend(const Analysis &analysis, const Occurrence &blend);
/// `x[m].sum()` to `torch.where(m, x, 0).sum()`, and the same for writes and counts.
Fix maskInPlace(const Analysis &analysis, const Occurrence &masked);
/// `total += loss.item()` to a tensor that is read once, after the loop.
Fix totalOnDevice(const Analysis &analysis, const Occurrence &read);
/// `x / x.max().item()` to `x / x.max().detach()`.
Fix keepScalarOnDevice(const Analysis &analysis, const Occurrence &read);
/// Moves a read into the rare branch that alone uses it.
Fix readOnlyWhenUsed(const Analysis &analysis, const Occurrence &read);
/// `table[k]` to `index_select`.
Fix indexOnDevice(const Analysis &analysis, const Occurrence &index);
/// Pads what `pad_sequence` or a tokenizer gives to the limit that the code has, or to `length`.
Fix padToFixedLength(const Analysis &analysis, const Occurrence &padding, int64_t length);
/// CUDA to the device in scope, or to an input's.
Fix useDevice(const Analysis &analysis, const DeviceLiteral &literal);

/// The function that a file gets for its devices, on a native backend.
inline constexpr StringRef deviceFunction = "accelerator_device";
/// The module in which the files of a project share it.
inline constexpr StringRef sharedModule = "accelerator_utils";

// The steps of a move to a backend, in move/.
Fix moveDevice(const Analysis &analysis, const DeviceLiteral &literal,
               const FrameworkFacts &backend);
Fix moveTest(const Analysis &analysis, const Node &test, const FrameworkFacts &backend);
/// For a rank that is given as a device, and for the `device_ids` of a call.
Fix moveIndex(const Analysis &analysis, const Node &index, const FrameworkFacts &backend);
Fix moveDeviceIds(const Analysis &analysis, const Node &call, const Node &ids,
                  const FrameworkFacts &backend);
Fix moveCall(const Analysis &analysis, const Node &call, const Limit &limit,
             const FrameworkFacts &backend);
/// The value is absent where the limit is that it must be given.
Fix moveArgument(const Analysis &analysis, const Node &call, const Node &value, const Limit &limit,
                 const FrameworkFacts &backend);
/// The anchor names the backend, or is the call that names none.
Fix moveProcessGroup(const Analysis &analysis, const Node &anchor, const FrameworkFacts &backend);
Fix moveAutocast(const Analysis &analysis, const Node &call, const FrameworkFacts &backend);
Fix moveScaler(const Analysis &analysis, const Node &call, const FrameworkFacts &backend);
/// For `custom_fwd` and `custom_bwd`.
Fix moveCustomCast(const Analysis &analysis, const Node &use, const FrameworkFacts &backend);
Fix removeSeed(const Analysis &analysis, const Node &call);
Fix removeImports(const Analysis &analysis, const Node &statement, ArrayRef<const Node *> items);

// Those that only PyTorch/XLA needs.
Fix wrapLoader(const Analysis &analysis, const Occurrence &loop);
Fix endStep(const Analysis &analysis, const Occurrence &loop);
Fix reduceGradients(const Analysis &analysis, const Node &update);
Fix saveThroughHost(const Analysis &analysis, const Node &call);
/// `use` is an attribute, or an item of an import.
Fix useNewName(const Analysis &analysis, const Node &use, const Renaming &renaming);

} // namespace tidy::source
