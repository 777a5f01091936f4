// What the forms of attention share. No tensor has more than four axes, and no mask is extreme.

#pragma once

#include "fixits/graph/forms/Form.h"

namespace tidy {

/// [batch, length, heads * width] as [batch, length, heads, width].
Wire splitIntoHeads(Wire tensor, Expr heads);
/// As [batch, heads, length, width], which a tensor of four axes is taken to be already.
Wire headsFirst(Wire tensor, Expr heads);
/// The way back to [batch, length, heads * width].
Wire joinHeads(Wire tensor);

/// [batch, heads, queries, keys], with the node's `softcap`. Several heads of the queries may share
/// one of the keys. Without a `scale` it is one over the root of a head's width.
Wire scoresOf(const Site &node, Wire queries, Wire keys, std::optional<double> scale);
/// The node's `scale`, in ONNX Runtime's operators, where 0 means that there is none.
std::optional<double> nonZeroScale(const Site &node);
Wire softmaxOverKeys(Wire scores);
/// [batch, heads, queries, width].
Wire weightedValues(Wire weights, Wire values);

/// For each query, a score that gets no weight beside those of the keys that it sees.
Wire scoreOfHiddenKeys(Wire scores, Wire isSeen);

/// Turns pairs of the first elements of each head. The tables have an element for each pair.
Wire rotateHeads(Wire heads, Wire cosines, Wire sines, bool isInterleaved);

/// 0 to `count - 1` in int32.
Wire placesUpTo(Builder &builder, Expr count);

} // namespace tidy
