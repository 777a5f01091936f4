// Small steps that many fused operators are made of.

#pragma once

#include "fixits/graph/forms/Form.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {

/// The variants of a form that ends in an operator which only newer opsets and some targets have.
enum Spelling : uint8_t { AsOperator, AsFormula };

inline Wire plusOptional(Wire tensor, Wire addend) { return addend ? tensor + addend : tensor; }

/// Those of the node's attributes that are named, with spaces between.
inline Attributes attributesNamed(const Site &node, llvm::StringRef names) {
  Attributes kept;
  for (llvm::StringRef name : llvm::split(names, ' '))
    if (const ir::NodeAttr attribute = node.source.findAttr(name))
      kept.emplace_back(name, attribute.getValue());
  return kept;
}

inline constexpr llvm::StringRef attributesOfConv =
    "auto_pad dilations group kernel_shape pads strides";

inline Wire toChannelsFirst(Wire tensor) {
  Integers order = {0, static_cast<int64_t>(tensor.rank()) - 1};
  llvm::append_range(order, axesFrom(1, tensor.rank() - 1));
  return tensor.transpose(order);
}

inline Wire toChannelsLast(Wire tensor) {
  Integers order = {0};
  llvm::append_range(order, axesFrom(2, tensor.rank()));
  order.push_back(1);
  return tensor.transpose(order);
}

} // namespace tidy
