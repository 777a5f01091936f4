#include "passes/source/certain/Operations.h"

#include "lint/targets/TorchFunctions.h"

#include <functional>

namespace tidy::source {
namespace {

enum class Behaves : uint8_t {
  Unknown,
  /// Gives no tensor.
  Query,
  /// Gives a tensor with elements of its own.
  Compute,
  /// The same, from no tensor.
  Create,
  View,
  /// Gives its first operand, with the same shape and type and other elements.
  Write,
};

bool changesPlaceOrType(StringRef name) { return isOneOf(name, {"to", "cpu", "cuda", "toType"}); }

bool isProduct(StringRef name) {
  return isOneOf(name, {"matmul", "mm", "bmm", "linear", "conv1d", "conv2d", "conv3d"});
}

Behaves behaviourOf(const Code &call) {
  const StringRef name = call.name;
  const TorchFunction &function = torchFunction(name);
  const size_t operands = call.children.size();
  if (call.isInPlace)
    return function.has(Trait::Elementwise) ||
                   isOneOf(name, {"copy", "fill", "zero", "index_put", "normal", "uniform"})
               ? Behaves::Write
               : Behaves::Unknown;
  if (isOneOf(name, {"zeros", "ones", "empty", "full", "eye", "rand", "randn", "randint",
                     "randperm", "arange", "linspace", "tensor", "scalar_tensor"}))
    return call.form == Code::Function ? Behaves::Create : Behaves::Unknown;
  if (function.has(Trait::Reads) ||
      isOneOf(name, {"size", "sizes", "numel", "dim", "len", "dtype", "scalar_type", "device",
                     "options", "defined", "print", "backward"}))
    return Behaves::Query;
  // These forms give several tensors.
  if (operands == 0 || (isOneOf(name, {"max", "min", "median", "nanmedian"}) && operands > 1) ||
      (name == "where" && operands == 1) || (name == "nonzero" && operands > 1))
    return Behaves::Unknown;
  if (function.has(Trait::Elementwise) || function.has(Trait::Reduces) ||
      function.has(Trait::GivesFloat) || function.has(Trait::GivesInteger) || isProduct(name) ||
      name.ends_with("_like") ||
      isOneOf(name, {"clone", "cat", "stack", "cumsum", "masked_select", "new_zeros", "new_ones",
                     "new_full"}))
    return Behaves::Compute;
  return function.has(Trait::KeepsType) || function.has(Trait::KeepsShape) ||
                 changesPlaceOrType(name) || isOneOf(name, {"as_tensor", "from_numpy"})
             ? Behaves::View
             : Behaves::Unknown;
}

bool isKnown(const Code *operand) { return operand->value.kind != Certain::Anything; }

/// Whether what runs is torch's function of that name, and no other object's.
bool isTorchs(const Code &call) {
  if (call.form == Code::Function || call.declared.isTensor())
    return true;
  if (call.form == Code::Method || call.name == "index" || call.isInPlace)
    return call[0].value.isTensor();
  if (llvm::none_of(call.children, [](const Code *each) { return each->value.isTensor(); }))
    return false;
  // `t == None` is a plain `False`, on which no method of a tensor can be called.
  if (torchFunction(call.name).has(Trait::GivesBool) && call.parent->form == Code::Method &&
      call.parent->children.front() == &call)
    return true;
  return llvm::all_of(call.children, isKnown) ||
         (call[0].value.isTensor() && !isOneOf(call.name, {"eq", "ne"}));
}

/// The element types for which the function does not certainly throw.
DTypes acceptedBy(StringRef name) {
  if (isOneOf(name, {"lt", "le", "gt", "ge", "max", "min", "amax", "amin"}))
    return DTypes::reals();
  return name == "mean" ? DTypes::floats() | DTypes::complexes() : DTypes::all();
}

DTypes asFloats(DTypes types) {
  return (types - DTypes::integers()) |
         (types.has(DTypes::integers()) ? DType::DefaultFloat : DTypes());
}

DTypes promotedOperands(llvm::ArrayRef<Certain> operands) {
  std::optional<DTypes> tensors;
  for (const Certain &operand : operands)
    if (operand.kind != Certain::Number)
      tensors = tensors ? promoted(*tensors, operand.types) : operand.types;
  if (!tensors)
    return DTypes::all();
  for (const Certain &operand : operands)
    if (operand.kind == Certain::Number)
      tensors = promotedByNumber(*tensors, operand.types);
  return *tensors;
}

DTypes typesOfFactory(StringRef name, llvm::ArrayRef<Certain> operands) {
  if (isOneOf(name, {"randint", "randperm"}) ||
      (name == "arange" && llvm::all_of(operands, std::mem_fn(&Certain::isWhole))))
    return DType::Int64;
  return isOneOf(name, {"zeros", "ones", "empty", "eye", "rand", "randn"}) ? DType::DefaultFloat
                                                                           : DTypes::all();
}

DTypes typesOfResult(const Code &call, llvm::ArrayRef<Certain> operands) {
  const StringRef name = call.name;
  const TorchFunction &function = torchFunction(name);
  if (call.requested)
    return *call.requested;
  if (behaviourOf(call) == Behaves::Create)
    return typesOfFactory(name, operands);
  if (llvm::any_of(operands, [](const Certain &operand) { return operand.types.empty(); }))
    return {};
  const DTypes first = operands.front().types & acceptedBy(name);
  if (first.empty() || call.isInPlace)
    return first;
  if (function.has(Trait::GivesBool))
    return DTypes(DType::Bool) | (isOneOf(name, {"any", "all"}) ? first & DType::UInt8 : DTypes());
  if (function.has(Trait::GivesInteger))
    return DTypes(DType::Int64) | (operands.size() > 2 ? DType::Int32 : DTypes());
  // Under autocast, these and the sums may change one float type for another.
  if (function.has(Trait::GivesFloat) && !name.ends_with("_like")) {
    const bool mayBeComplex =
        promotedOperands(function.has(Trait::Reduces) ? operands.take_front() : operands)
            .has(DTypes::complexes());
    return DTypes::floats() | (mayBeComplex ? DTypes::complexes() : DTypes());
  }
  if (isOneOf(name, {"sum", "cumsum"}))
    return (first - DTypes::integers()) |
           (first.has(DTypes::integers()) ? DType::Int64 : DTypes()) |
           (first.has(DTypes::floats() - DType::Double) ? DType::Float : DTypes());
  // PyTorch/XLA's autocast lowers this too (torch_xla/csrc/autocast_mode.cpp).
  if (name == "relu" && first.has(DTypes::floats() - DType::Double))
    return first | DType::BFloat16;
  if (isProduct(name))
    return first.isWithin(DTypes::floats()) ? DTypes::floats() : DTypes::all();
  if (isOneOf(name, {"abs", "absolute"}))
    return (first & DTypes::reals()) |
           (first.has(DTypes::complexes()) ? DTypes::floats() : DTypes());
  if (name == "div" && operands.size() == 2)
    return asFloats(promotedOperands(operands));
  // As a method, it has its condition second.
  if (name == "where")
    return call.form == Code::Function ? promotedOperands(operands.drop_front()) : DTypes::all();
  if (function.has(Trait::Promotes))
    return promotedOperands(operands);
  // A further operand of these may be a type.
  if (changesPlaceOrType(name) || name == "view")
    return llvm::all_of(operands.drop_front(), std::mem_fn(&Certain::isWhole)) ? first
                                                                               : DTypes::all();
  return function.has(Trait::KeepsType) || isOneOf(name, {"max", "min", "rand_like", "randn_like"})
             ? first
             : DTypes::all();
}

unsigned shapeOfResult(const Code &call, llvm::ArrayRef<Certain> operands) {
  const TorchFunction &function = torchFunction(call.name);
  if (function.has(Trait::KeepsShape) || changesPlaceOrType(call.name) || call.isInPlace)
    return operands.front().shape;
  if (function.has(Trait::Reduces) && operands.size() == 1)
    return Certain::noAxes;
  if (!function.has(Trait::Elementwise))
    return 0;
  unsigned common = Certain::noAxes;
  for (const Certain &operand : operands) {
    if (operand.kind == Certain::Number || operand.hasNoAxes())
      continue;
    if (common != Certain::noAxes && common != operand.shape)
      return 0;
    common = operand.shape;
  }
  return common;
}

bool givesCounts(const Code &call, const Certain &first, DTypes result) {
  if (result == DType::Bool || isOneOf(call.name, {"any", "all", "count_nonzero"}))
    return true;
  const bool fits =
      result == DType::Int64 || (first.types == DType::Bool && result.isWithin(DTypes::integers()));
  return first.counts && fits && !call.isInPlace &&
         (changesPlaceOrType(call.name) || isOneOf(call.name, {"sum", "detach"}));
}

/// The type of the host number that holds an element.
DTypes typesOnHost(DTypes types) {
  return (types & (DTypes::complexes() | DType::Bool)) |
         (types.has(DTypes::integers() - DType::Bool) ? DType::Int64 : DTypes()) |
         (types.has(DTypes::floats()) ? DType::Double : DTypes());
}

Certain valueOfQuery(const Code &call) {
  if (call.name == "item")
    return Certain::number(typesOnHost(call[0].value.types));
  const bool isSize = call.name == "size" && call.children.size() == 2;
  return isSize || isOneOf(call.name, {"numel", "dim", "len"}) ? Certain::number(DType::Int64)
                                                               : Certain();
}

Certain valueOfArithmetic(const Code &call) {
  const Certain &first = call[0].value;
  if (call.name == "neg" && first.constant && first.types != DType::Bool)
    return Certain::number(first.types, -*first.constant);
  const bool isWhole =
      isOneOf(call.name, {"add", "sub", "mul", "neg"}) &&
      llvm::all_of(call.children, [](const Code *each) { return each->value.isWhole(); });
  return Certain::number(isWhole ? DType::Int64 : DTypes::all());
}

/// What a call may rely on. A guess about an operand says nothing of a result that is certain.
llvm::SmallVector<Certain, 4> operandsOf(const Code &call) {
  llvm::SmallVector<Certain, 4> operands;
  for (const Code *operand : call.children)
    operands.push_back(isKnown(operand) || !isTorchs(call) ? operand->value : Certain());
  return operands;
}

} // namespace

bool isView(const Code &call) { return behaviourOf(call) == Behaves::View; }

void applyOperation(Code &call) {
  if (call.form == Code::Operator && llvm::all_of(call.children, [](const Code *each) {
        return each->value.kind == Certain::Number;
      })) {
    call.value = valueOfArithmetic(call);
    return;
  }
  const Behaves role = behaviourOf(call);
  const bool isSure = isTorchs(call);
  if (role == Behaves::Unknown || call.name == "backward" || (!isSure && call.form == Code::Method))
    call.effect = Change::Anything;
  else if (role == Behaves::Write)
    call.effect = Change::Elements;
  if (role == Behaves::Unknown)
    return;
  for (Code *operand : call.children)
    operand->isOnlyRead = isSure && (role != Behaves::Write || operand != call.children.front());
  if (role == Behaves::Query) {
    call.value = isSure ? valueOfQuery(call) : Certain();
    return;
  }

  const llvm::SmallVector<Certain, 4> operands = operandsOf(call);
  Certain &value = call.value;
  value.kind = isSure ? Certain::Tensor : Certain::Anything;
  value.types = typesOfResult(call, operands);
  if (role != Behaves::Create) {
    value.shape = shapeOfResult(call, operands);
    value.counts = givesCounts(call, operands.front(), value.types);
  }
  const bool isNew = role == Behaves::Compute || role == Behaves::Create;
  // The first operand of a conversion may come back as it is.
  const bool converts = changesPlaceOrType(call.name);
  value.isDense = isSure && (isNew || (converts && operands.front().isDense));
  value.isSole = isSure && (isNew || (converts && call[0].isTemporary()));
}

DTypes typesGiven(const Code &code, const Slot *variable, DType type) {
  if (code.uses(variable))
    return type;
  if (code.kind != Code::Call || behaviourOf(code) == Behaves::Unknown ||
      behaviourOf(code) == Behaves::Query || code.value.kind == Certain::Number)
    return code.value.types;
  llvm::SmallVector<Certain, 4> operands = operandsOf(code);
  for (auto [given, operand] : llvm::zip(operands, code.children)) {
    if (isKnown(operand) || !isTorchs(code))
      given.types = typesGiven(*operand, variable, type);
    if (given.types.empty())
      return {};
  }
  return typesOfResult(code, operands);
}

} // namespace tidy::source
