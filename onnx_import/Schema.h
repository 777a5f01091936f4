// The signatures of ONNX's standard operators. They are tabulated when the program is built,
// because filling ONNX's own registry takes longer than checking a model.
#pragma once

#include "graph_ir/DType.h"

#include "llvm/ADT/ArrayRef.h"

#include <string_view>

namespace tidy {

/// An input or output of an operator.
struct Formal {
  std::string_view name;
  /// Formals with the same variable have the same type; -1 if the type is tied to no other.
  int typeVariable;
  /// Bit `n` is set if a tensor of element type `n` is allowed.
  uint64_t dtypes;
  bool required;

  bool allows(DType dtype) const { return (dtypes >> static_cast<int>(dtype) & 1) != 0; }
};

struct AttributeSchema {
  std::string_view name;
  bool required;
  /// The default of a string or integer attribute as text; empty if there is none.
  std::string_view fallback;
  /// The default of any kind, as a target file's expression would write it.
  std::string_view literal;
};

struct Schema {
  std::string_view domain;
  std::string_view name;
  int64_t sinceVersion;
  size_t minInputs, maxInputs, maxOutputs;
  llvm::ArrayRef<Formal> inputs;
  llvm::ArrayRef<Formal> outputs;
  llvm::ArrayRef<AttributeSchema> attributes;
  /// Whether ONNX defines it in other operators.
  bool hasFunction;

  /// The last formal repeats.
  const Formal &input(size_t index) const { return inputs[std::min(index, inputs.size() - 1)]; }
  const Formal &output(size_t index) const { return outputs[std::min(index, outputs.size() - 1)]; }
};

/// Sorted by domain, name and version.
llvm::ArrayRef<Schema> allSchemas();
llvm::ArrayRef<Schema> versionsOf(llvm::StringRef domain, llvm::StringRef name);

/// The version of an operator that `opset` selects. For an operator newer than `opset`, which ONNX
/// Runtime often runs, its first version. Null if ONNX does not define it.
const Schema *findSchema(llvm::StringRef domain, llvm::StringRef name, int64_t opset);

/// The newest IR version whose additions the importer knows.
inline constexpr int64_t newestIrVersion = 14;

/// ONNX Runtime's newest opset, at which it takes the default domain if a model does not import it.
inline constexpr int64_t newestRuntimeOpset = 28;

/// The newest opset of a domain that the shape rules follow; 0 for a domain that is not ONNX's.
int64_t newestOpset(llvm::StringRef domain);

} // namespace tidy
