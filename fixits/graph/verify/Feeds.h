// Makes up inputs for a model, and pads them for its static form.
#pragma once

#include "fixits/graph/verify/Array.h"
#include "fixits/graph/verify/Lengths.h"

namespace tidy {

class Feeds {
public:
  /// Integers that a model rejects under one recipe may pass under the next.
  static constexpr unsigned recipeCount = 4;

  /// Fails if the sample does not fit the model.
  static llvm::Expected<Feeds> of(const ShapeAnalysis &original, Arrays sample);

  /// Why no inputs can be made; empty if they can.
  std::string obstacle() const;
  bool areTooLargeAt(const Lengths &lengths) const;
  /// The sizes that the sample gives.
  const Lengths &sampleLengths() const { return sampled; }

  /// Seeds from 1 on also try other scales, signs and the numbers that the model compares with.
  /// With `usesSample`, the sample's inputs are cut to the lengths, or repeated.
  Arrays make(const Lengths &lengths, unsigned recipe, unsigned seed, bool usesSample) const;
  /// With the lengths added, and the worst that padding may hold: by turns a mixture, and one kind.
  Arrays pad(const Arrays &real, const Lengths &lengths, const ShapeAnalysis &rewritten,
             size_t turn) const;

private:
  struct Input {
    std::string name;
    const Fact *fact;
    /// The lengths of the tables that it indexes.
    Shape tables;
    std::vector<double> comparedWith;
    /// For a length that has to agree with the shapes of other inputs.
    std::optional<Expr> forced;
  };

  explicit Feeds(const ShapeAnalysis &original);
  void findUses(mlir::Value value, Input &input) const;
  llvm::Error bindSample(const Input &input, Array &array);
  Array generate(const Input &input, const Lengths &lengths, unsigned recipe, unsigned seed) const;

  const ShapeAnalysis *original;
  std::vector<Input> inputs;
  Arrays sample;
  Lengths sampled;
};

} // namespace tidy
