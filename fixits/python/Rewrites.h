// The rewrites of Python source. Each decides first, and changes nothing: it gives edits with their
// safety, the reason why it refuses, or an empty fix where the code is not of its form.
#pragma once

#include "lint/findings/Fix.h"
#include "passes/python/DeviceLiterals.h"
#include "passes/python/Frameworks.h"

namespace tidy::python {

/// `if c: return a` and `return b` to `return torch.where(c, a, b)`.
Fix selectWithWhere(const Program &program, const Event &branch);
/// `c * a + (1 - c) * b` to `torch.where(c, a, b)`.
Fix unblend(const Program &program, const Event &blend);

/// `x[m].sum()` to `torch.where(m, x, 0).sum()`, and the same for writes and counts.
Fix maskInPlace(const Program &program, const Event &masked);

/// `total += loss.item()` to a tensor that is read once, after the loop.
Fix totalOnDevice(const Program &program, const Event &read);
/// `x / x.max().item()` to `x / x.max().detach()`.
Fix keepScalarOnDevice(const Program &program, const Event &read);
/// Moves a read into the rare branch that alone uses it.
Fix readOnlyWhenUsed(const Program &program, const Event &read);
/// `table[k]` to `index_select`.
Fix indexOnDevice(const Program &program, const Event &index);

/// Pads what `pad_sequence` or a tokenizer gives to the limit that the code has, or to `length`.
Fix padToFixedLength(const Program &program, const Event &padding, int64_t length);

/// CUDA to the device in scope, to an input's or, if `movesToXla`, to PyTorch/XLA's.
Fix useDevice(const Program &program, const DeviceLiteral &literal, bool movesToXla);
Fix wrapLoader(const Program &program, const StepLoop &loop);

// The other steps of a move to PyTorch/XLA.
Fix endStep(const Program &program, const StepLoop &loop);
Fix autocastOnXla(const Program &program, const Node &call);
Fix disableScaler(const Program &program, const Node &call);
Fix saveThroughHost(const Program &program, const Node &call);
Fix useXlaBackend(const Program &program, const Node &call);
/// `use` is an attribute, or an item of an import.
Fix useNewName(const Program &program, const Node &use, const Renaming &renaming);

} // namespace tidy::python
