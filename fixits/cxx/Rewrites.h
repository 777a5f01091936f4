// The rewrites of C++ source. Each decides first, and changes nothing: it gives edits with their
// safety, the reason why it refuses, or an empty fix where the code is not of its form.
#pragma once

#include "lint/findings/Fix.h"
#include "passes/cxx/DeviceLiterals.h"
#include "passes/cxx/Program.h"

namespace tidy::cxx {

/// `if (c.item<bool>()) return a; else return b;` to `return torch::where(c, a, b);`.
Fix selectWithWhere(const Program &program, const Occurrence &branch);

/// `x.index({m}).sum()` to `torch::where(m, x, 0).sum()`, and the same for writes and counts.
Fix maskInPlace(const Program &program, const Occurrence &masked);
/// Whether the result of a masked read is written to, which changes only a copy.
bool isLostWrite(const Occurrence &masked);

/// `sum += loss.item<double>();` to a tensor that is read once, after the loop.
Fix totalOnDevice(const Program &program, const Occurrence &read);
/// `x / x.max().item<float>()` to `x / x.max().detach()`.
Fix keepScalarOnDevice(const Program &program, const Occurrence &read);
/// Moves a read into the rare branch that alone uses it.
Fix readOnlyWhenUsed(const Program &program, const Occurrence &read);
/// `table[k]` to `index_select`.
Fix indexOnDevice(const Program &program, const Occurrence &index);

/// Pads the result of `pad_sequence` to `length` or, if that is 0, to the one limit in scope.
Fix padToFixedLength(const Program &program, const Occurrence &padding, int64_t length);

/// `torch::kCUDA` to the `Device` in scope, or to an input's.
Fix useDeviceInScope(const Program &program, const DeviceLiteral &literal);

} // namespace tidy::cxx
