// The rewrites of source code. Each decides first, and changes nothing: it gives edits with their
// safety, the reason why it refuses, or an empty fix where the code is not of its form.
#pragma once

#include "lint/findings/Fix.h"
#include "passes/source/library/Frameworks.h"
#include "passes/source/solve/Analysis.h"

namespace tidy::source {

/// How the code at an event is run, over all its targets. A fix must suit each.
struct Purpose {
  /// By Dynamo or by `torch.export`.
  bool traces = false;
  bool captures = false;
  /// By a stack that is none of PyTorch's tracers, such as PyTorch/XLA.
  bool runsPlainly = false;

  /// Whether only Dynamo or `torch.export` runs it, so that their own constructs help.
  bool isOnlyTraced() const { return traces && !captures && !runsPlainly; }
};

/// The best of the rewrites below for an event. In Choose.cpp.
Fix fixFor(const Analysis &analysis, const Occurrence &event, Purpose purpose);

/// Both as one, which is never safe; or the refusal of either. In FixBuilder.cpp.
Fix combined(Fix one, const Fix &other);

/// `if c: return a` and `return b` to `return torch.where(c, a, b)`, or to `torch.cond`.
Fix selectWithWhere(const Analysis &analysis, const Node &branch, Purpose purpose);
/// The same to `jnp.where` or `lax.cond`.
Fix selectInJax(const Analysis &analysis, const Node &branch);
/// `if m.any(): x[m] = 0` to its arm alone.
Fix dropEmptyTest(const Analysis &analysis, const Node &branch);
/// An `assert`, or an `if` that only raises or logs, to `torch._assert_async`.
Fix assertOnDevice(const Analysis &analysis, const Node &check, Purpose purpose);
/// `torch._check_tensor_all(c)` to the same. In AssertOnDevice.cpp.
Fix checkOnDevice(const Analysis &analysis, const Occurrence &wait, Purpose purpose);
/// `draw < rate` to `rate > 0 and draw < rate`.
Fix testRateFirst(const Analysis &analysis, const Node &condition);
/// Puts the statement around a node under `if not torch.compiler.is_compiling():`.
Fix guardLogging(const Analysis &analysis, const Node &node);
/// Whether a statement only prints, logs or warns. In GuardLogging.cpp.
bool onlyLogs(const Analysis &analysis, const Node &statement);
/// `c * a + (1 - c) * b` to `torch.where(c, a, b)`.
Fix unblend(const Analysis &analysis, const Occurrence &blend);
/// `x[m].sum()` to `torch.where(m, x, 0).sum()`, and the same for writes and counts.
Fix maskInPlace(const Analysis &analysis, const Occurrence &masked);
/// `x[i, n:] = 0` to `masked_fill_`.
Fix maskSlice(const Analysis &analysis, const Occurrence &sized);
/// `total += loss.item()` to a tensor that is read once, after the loop.
Fix totalOnDevice(const Analysis &analysis, const Occurrence &read, Purpose purpose);
/// `losses.append(loss.item())` to a list of tensors that is read after the loop.
Fix queueOnDevice(const Analysis &analysis, const Occurrence &read);
/// `x / x.max().item()` to `x / x.max().detach()`.
Fix keepScalarOnDevice(const Analysis &analysis, const Occurrence &read);
/// `for t in tensor: use(t.item())` to a loop over `tensor.tolist()`, which waits once.
Fix readAtOnce(const Analysis &analysis, const Node &read, Purpose purpose);
/// Moves a read into the rare branch that alone uses it.
Fix readOnlyWhenUsed(const Analysis &analysis, const Occurrence &read);
/// `table[k]` to `index_select`.
Fix indexOnDevice(const Analysis &analysis, const Occurrence &index);
/// `int(np.prod(shape))` to `math.prod(shape)`, and the like.
Fix computeInPython(const Analysis &analysis, const Node &read);
/// `Variable(x)` and `deepcopy(x)` to the methods that do the same.
Fix useTensorMethod(const Analysis &analysis, const Occurrence &call);
/// `torch.full` for a number, or the device for a factory whose result is moved.
Fix makeOnDevice(const Analysis &analysis, const Occurrence &upload);
/// `x[:, [0, 2]]` to `x[:, 0:3:2]`.
Fix sliceForList(const Analysis &analysis, const Occurrence &upload);
/// Literal data in a module's method to a buffer that is not saved.
Fix keepAsBuffer(const Analysis &analysis, const Occurrence &upload);
/// Gives `one_hot` or `repeat_interleave` the size of its result.
Fix stateSize(const Analysis &analysis, const Occurrence &call);
/// `validate_args=False`, for a distribution.
Fix skipValidation(const Analysis &analysis, const Occurrence &call);
/// `capturable=True`, for the optimizer that is stepped.
Fix makeCapturable(const Analysis &analysis, const Occurrence &update);
/// `x = y` to `x.copy_(y)`.
Fix copyInPlace(const Analysis &analysis, const Occurrence &rebinding);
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
