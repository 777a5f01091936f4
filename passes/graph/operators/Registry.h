// Every operator that has a shape rule, filed by how its axes relate.
#pragma once

#include "passes/graph/operators/Node.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringMap.h"

#include <functional>
#include <variant>

namespace tidy {

using Inference = std::function<void(Node &)>;

class SizedNode;
struct Arithmetic;

/// What an operator costs. Its family decides that, unless `CostModel.cpp` says more.
struct CostModel {
  enum Kind : uint8_t {
    Unknown,
    /// The result is the first input's memory under another shape.
    View,
    /// Copies or makes elements, with no arithmetic.
    Move,
    /// The same, reading only as much of the first input as it gives.
    Lookup,
    /// One operation for each element of its largest tensor.
    Vector,
    /// Matrix products, which `products` lists.
    Matrix,
    /// Its subgraphs do the work.
    Control
  };
  /// What the backward pass needs of the forward one.
  enum Keeps : uint8_t { Nothing, Inputs, Output, OtherFactor };

  Kind kind = Unknown;
  Keeps keeps = Nothing;
  /// Empty for a form of the operator that it does not cover.
  std::function<std::optional<Arithmetic>(const SizedNode &)> products;
};

struct OperatorRule {
  /// Sets the shapes of the outputs, and their values where it can.
  Inference shapes;
  /// Sets the element types that ONNX's schema leaves open. Outside ONNX's own domains, every
  /// output starts with the type of the first input.
  Inference types;
  /// Otherwise every input must be a tensor, and `shapes` runs only if each has a known rank.
  bool takesAnything = false;
  /// The input, if any, whose shape or type matters but not its values.
  int shapeOnlyInput = -1;
  bool isRandom = false;
  /// The inputs whose values decide a size, for when `shapes` cannot run.
  std::vector<int> sizeInputs;
  CostModel work;
  /// Checks the sizes that the operator needs but that do not decide its results; see `Demands.h`.
  Inference demands;
  /// Checks of the attributes, and of which inputs are given. They run first, and need no ranks.
  std::vector<Inference> forms;
};

class Registry {
public:
  static const Registry &get();

  /// Names are `Conv`, or `com.microsoft.Gelu` outside the default domain.
  const OperatorRule *find(llvm::StringRef name) const;
  std::vector<std::string> names() const;

  /// `names` is separated by spaces.
  void add(llvm::StringRef domain, llvm::StringRef names, const OperatorRule &rule);
  /// For operators that have been added.
  void setCostModel(llvm::StringRef domain, llvm::StringRef names, const CostModel &work);
  void setDemands(llvm::StringRef domain, llvm::StringRef names, const Inference &demands);
  void addForm(llvm::StringRef domain, llvm::StringRef names, const Inference &check);

private:
  OperatorRule &added(llvm::StringRef domain, llvm::StringRef name);

  Registry();
  /// That of the family that is being added.
  CostModel familyCostModel;
  llvm::StringMap<OperatorRule> rules;
};

std::string qualifiedName(llvm::StringRef domain, llvm::StringRef name);

inline constexpr llvm::StringRef onnxDomain = "";
inline constexpr llvm::StringRef mlDomain = "ai.onnx.ml";
inline constexpr llvm::StringRef ortDomain = "com.microsoft";
inline constexpr llvm::StringRef nchwcDomain = "com.microsoft.nchwc";

/// A shape rule written as a signature, such as "n c ..., r 4, r -> r c @height @width".
///
/// Inputs and outputs are separated by commas. An axis is a name, which stands for the same size
/// everywhere; a number; `@attribute`; or `_`, which matches anything. `...` stands for any number
/// of axes, and broadcasts between inputs. An input written `*`, left out, or past the end of the
/// list is not looked at. An output written `*` is not set, and with no arrow none is.
Inference signature(llvm::StringRef text);
void relate(Node &node, llvm::StringRef text);

/// The first output has the shape of the first input.
void keepShape(Node &node);

Inference typeIs(DType dtype, size_t output = 0);
Inference typeOfInput(size_t input, size_t output = 0);
/// For each output in turn, a type or the input that has it. An input that is left out sets none.
Inference typesAre(std::vector<std::variant<DType, int>> sources);
/// The type named by an attribute; failing that `fallback`, or failing that the first input's.
Inference typeFromAttr(llvm::StringRef name, DType fallback = DType::Unknown);

// One function for each family, in the file of that name.
void addAttention(Registry &registry);
void addBranch(Registry &registry);
void addContract(Registry &registry);
void addDecoding(Registry &registry);
void addElementwise(Registry &registry);
void addGenerate(Registry &registry);
void addIndex(Registry &registry);
void addLoop(Registry &registry);
void addNormalize(Registry &registry);
void addPacked(Registry &registry);
void addRecurrent(Registry &registry);
void addReduce(Registry &registry);
void addRegroup(Registry &registry);
void addResample(Registry &registry);
void addSelect(Registry &registry);
void addSequence(Registry &registry);
void addSparseAttention(Registry &registry);
void addTabular(Registry &registry);
void addWindow(Registry &registry);

/// Sets what the operators demand of the operands that do not decide their results.
void describeOperands(Registry &registry);
/// Sets the words that string attributes may hold.
void describeWords(Registry &registry);
/// Sets the ranges of numbers, and which attributes and inputs go together.
void describeForms(Registry &registry);
/// Sets the cost of the operators that differ from their family.
void describeCosts(Registry &registry);

} // namespace tidy
