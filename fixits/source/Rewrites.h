// The rewrites of source code. Each decides first, and changes nothing: it gives edits with their
// safety, the reason why it refuses, or an empty fix where the code is not of its form.
#pragma once

#include "lint/findings/Fix.h"
#include "passes/source/library/Frameworks.h"
#include "passes/source/solve/Analysis.h"

namespace tidy::source {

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
/// CUDA to the device in scope, to an input's or, if `movesToXla`, to PyTorch/XLA's.
Fix useDevice(const Analysis &analysis, const DeviceLiteral &literal, bool movesToXla);

// The other steps of a move to PyTorch/XLA, which only Python has.
Fix wrapLoader(const Analysis &analysis, const Occurrence &loop);
Fix endStep(const Analysis &analysis, const Occurrence &loop);
Fix autocastOnXla(const Analysis &analysis, const Node &call);
Fix disableScaler(const Analysis &analysis, const Node &call);
Fix saveThroughHost(const Analysis &analysis, const Node &call);
Fix useXlaBackend(const Analysis &analysis, const Node &call);
/// `use` is an attribute, or an item of an import.
Fix useNewName(const Analysis &analysis, const Node &use, const Renaming &renaming);

} // namespace tidy::source
