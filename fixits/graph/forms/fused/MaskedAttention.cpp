// ONNX Runtime's Attention and MultiHeadAttention, as its CPU kernels compute them. They add
// `mask_filter_value` to a masked score, and the lowest float to one in the future.

#include "fixits/graph/forms/fused/Heads.h"
#include "fixits/graph/forms/fused/Parts.h"
#include "fixits/graph/forms/quantized/Codes.h"

#include <cfloat>

namespace tidy {
namespace {

/// From here down, a score that is added is lost in rounding.
constexpr double absorbingFilter = -1e9;

/// What a mask of integers leaves, to broadcast against the scores; missing if that is all.
Wire keysLeftBy(const Site &node, Wire mask, Expr batch, Expr keys) {
  if (!mask || (mask.rank() == 2 && mask.dim(1) == 1))
    return {};
  if (mask.rank() == 2 || mask.rank() == 3)
    return mask.reshape({mask.dim(0), 1, mask.rank() == 3 ? mask.dim(1) : 1, mask.shape().back()}) >
           0;
  if (mask.rank() != 1)
    node.fail("has a mask of {} axes, for which there is no form", mask.rank());
  // The end of each entry's keys comes first. A mask of twice that size has their starts next.
  const Wire places = placesUpTo(node.builder, keys);
  const Wire isLeft = places < mask.slice(0, 0, batch).along(0, 4);
  const Expr hasStarts = mask.dim(0) == batch ? 0 : isEqual(mask.dim(0), batch * 2);
  if (hasStarts == 0)
    return isLeft;
  const Wire starts = mask.resize(0, batch * 2).slice(0, batch, batch) * hasStarts;
  return isLeft & ~(places < starts.along(0, 4));
}

/// As if the lowest float were added: a query that sees no key weighs all alike, and a hidden score
/// that is not finite stays so.
Wire withAbsorbed(Wire scores, Wire isSeen) {
  return isSeen ? where(isSeen | ~scores.isFinite(), scores, scoreOfHiddenKeys(scores, isSeen))
                : scores;
}

/// Adds `filter` to the hidden scores, but never more than it takes to leave them no weight.
Wire withLowered(Wire scores, Wire isSeen, double filter) {
  const Wire spread = scores.reduce("ReduceMin", 3, true) - scores.reduce("ReduceMax", 3, true);
  return scores + where(isSeen, 0, max(spread + vanishingOffset(scores), filter));
}

struct AttendedParts {
  /// As [batch, heads, length, width].
  Wire queries, keys, values;
  Wire oldKeys, oldValues;
  Wire mask, bias;
};

/// The result, and the keys and values with the old ones before them.
Wires attendWithMask(const Site &node, AttendedParts parts) {
  const Expr length = parts.queries.dim(2);
  const Expr added = parts.keys.dim(2);
  const Expr cached = parts.oldKeys ? parts.oldKeys.dim(2) : 0;
  if (parts.oldKeys) {
    parts.keys = concatenate({parts.oldKeys, parts.keys}, 2);
    parts.values = concatenate({parts.oldValues, parts.values}, 2);
  }
  Wire scores =
      plusOptional(scoresOf(node, parts.queries, parts.keys, nonZeroScale(node)), parts.bias);

  Wire isSeen;
  if (node.intAttr("unidirectional", 0) == 1 && length != 1) {
    Wire places = placesUpTo(node.builder, length);
    // The last query sees every key, even if there are more new keys than queries.
    if (added != length)
      places = where(places < length - 1, places, added);
    isSeen = placesUpTo(node.builder, cached + added) < (places + (cached + 1)).along(0, 2);
  }
  if (const Wire isLeft = keysLeftBy(node, parts.mask, parts.queries.dim(0), cached + added)) {
    const double filter = node.floatAttr("mask_filter_value", -10000);
    if (!std::isfinite(filter))
      node.fail("masks with {}, which makes NaN of a row with no key; give it a finite "
                "`mask_filter_value`",
                filter);
    if (filter == -FLT_MAX)
      isSeen = isSeen & isLeft;
    else
      scores = filter <= absorbingFilter ? withAbsorbed(scores, isLeft)
                                         : withLowered(scores, isLeft, filter);
  }
  const Wire weights = softmaxOverKeys(withAbsorbed(scores, isSeen));
  return {joinHeads(weightedValues(weights, parts.values)), parts.keys, parts.values};
}

Wires expandProjectingAttention(Site &node) {
  if (node.intAttr("past_present_share_buffer", 0) != 0)
    node.fail("writes its cache in place, for which there is no form");
  if (node.intAttr("do_rotary", 0) != 0)
    node.fail("has `do_rotary`, for which there is no form");
  const bool isQuantized = node.type() == "QAttention";
  const Wires &in = node.operands;
  const Wire input = isQuantized ? dequantizedAtRunTime(in[0], in[3], node.operand(6)) : in[0];
  const Wire matrix = isQuantized ? dequantized(in[1], in[4], node.operand(7), 1) : in[1];
  const Wire all = plusOptional(node.builder.emit("MatMul", {input, matrix}), node.operand(2));

  const int64_t heads = node.positiveAttr("num_heads");
  const Expr valueWidth = node.resultShape()[2];
  const Expr keyWidth = floorDiv(all.dim(2) - valueWidth, 2);
  AttendedParts parts{.queries = headsFirst(all.slice(2, 0, keyWidth), heads),
                      .keys = headsFirst(all.slice(2, keyWidth, keyWidth), heads),
                      .values = headsFirst(all.slice(2, keyWidth * 2, valueWidth), heads),
                      .mask = node.operand(isQuantized ? 5 : 3),
                      .bias = isQuantized ? Wire() : node.operand(5)};
  if (const Wire cache = node.operand(isQuantized ? 8 : 4); cache && cache.dim(3) != 0) {
    parts.oldKeys = cache.gather(0, node.builder.size(0));
    parts.oldValues = cache.gather(0, node.builder.size(1));
  }
  const Wires results = attendWithMask(node, parts);
  if (!node.isUsed(1))
    return {results[0]};
  Shape half = results[1].shape();
  half.insert(half.begin(), 1);
  return {results[0], concatenate({results[1].reshape(half), results[2].reshape(half)}, 0)};
}

Wires expandMultiHeadAttention(Site &node) {
  if (node.isUsed(3))
    node.fail("gives its scores too");
  if (node.has(8) || node.has(9))
    node.fail("writes its cache in place, for which there is no form");
  if (!node.has(1) || !node.has(2) || node.shape(0).size() != 3)
    node.fail("has its queries, keys or values packed together, for which there is no form");
  Expr start = 0;
  auto headsOf = [&](size_t input) {
    Wire tensor = node.operand(input);
    // Keys and values that have heads come from a cache, and have had their bias.
    if (tensor.rank() == 3 && node.has(3)) {
      tensor = tensor + node.operand(3).slice(0, start, tensor.dim(2));
      start = start + tensor.dim(2);
    }
    return headsFirst(tensor, node.positiveAttr("num_heads"));
  };
  return attendWithMask(node, {headsOf(0), headsOf(1), headsOf(2), node.operand(6), node.operand(7),
                               node.operand(4), node.operand(5)});
}

const Listed projectingAttention({"projecting-attention",
                                  "com.microsoft.Attention com.microsoft.QAttention",
                                  "as products and a softmax", expandProjectingAttention});
const Listed multiHeadAttention({"multi-head-attention", "com.microsoft.MultiHeadAttention",
                                 "as products and a softmax", expandMultiHeadAttention});

} // namespace
} // namespace tidy
