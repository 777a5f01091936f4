#include "passes/graph/facts/Fact.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {

std::optional<Integers> constantsOf(llvm::ArrayRef<Expr> expressions) {
  Integers numbers;
  for (Expr expression : expressions) {
    if (!expression.isConstant())
      return std::nullopt;
    numbers.push_back(expression.offset);
  }
  return numbers;
}

Fact Fact::scalar(DType dtype, Scalar value) {
  Fact fact{Tensor, dtype, Shape()};
  fact.setValues({value});
  return fact;
}

void Fact::setValues(std::vector<Scalar> elements) {
  values = std::make_shared<const std::vector<Scalar>>(std::move(elements));
}

bool Fact::hasOpenShape() const {
  if (present == 0 || kind == Map || items)
    return false;
  if (!length.isValid() || kind == MapSequence)
    return !length.isValid();
  return !shape || !llvm::all_of(*shape, std::mem_fn(&Expr::isValid));
}

std::optional<int64_t> Fact::count() const {
  if (kind != Tensor || !shape || !llvm::all_of(*shape, std::mem_fn(&Expr::isConstant)))
    return std::nullopt;
  return product(*shape).constant();
}

Scalar Fact::at(llvm::ArrayRef<int64_t> index) const {
  if (!values || values->size() == 1 || index.size() < shape->size())
    return uniform();
  int64_t offset = 0;
  for (auto [dim, position] : llvm::zip(*shape, index.take_back(shape->size()))) {
    if (dim == 1)
      continue;
    if (position < 0 || position >= dim.offset)
      return {};
    offset = offset * dim.offset + position;
  }
  return (*values)[offset];
}

Fact join(const Fact &a, const Fact &b, llvm::function_ref<Expr(Expr, Expr)> mergeSizes,
          llvm::function_ref<Scalar(const Scalar &, const Scalar &)> mergeElements) {
  auto merged = [&](Expr x, Expr y) { return x == y ? x : mergeSizes(x, y); };
  // An empty sequence or optional says nothing about what it might hold.
  auto isEmpty = [](const Fact &f) {
    return f.present == 0 || (f.kind == Fact::Sequence && f.length == 0);
  };

  Fact result = isEmpty(a) ? b : a;
  result.dependence = a.dependence;
  result.dependence.add(b.dependence);
  result.length = merged(a.length, b.length);
  if (a.present || b.present)
    result.present = mergeElements(a.present.value_or(1), b.present.value_or(1)).integer();
  if (a.items != b.items)
    result.items = nullptr;
  if (a.cut != b.cut)
    result.cut = nullptr;
  if (isEmpty(a) || isEmpty(b))
    return result;

  result.shapeCauses.add(b.shapeCauses);
  if (a.dtype == DType::Unknown)
    result.dtype = b.dtype;
  result.values = nullptr;
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) {
    result.shape.reset();
    return result;
  }
  for (auto [dim, other] : llvm::zip(*result.shape, *b.shape))
    dim = merged(dim, other);
  if (a.values && b.values && a.shape == b.shape && a.values->size() == b.values->size()) {
    std::vector<Scalar> elements;
    for (auto [x, y] : llvm::zip(*a.values, *b.values))
      elements.push_back(x == y ? x : mergeElements(x, y));
    result.setValues(std::move(elements));
  }
  return result;
}

Fact join(const Fact &a, const Fact &b) {
  return join(
      a, b, [](Expr, Expr) { return Expr::unknown(); },
      [](const Scalar &x, const Scalar &y) { return x == y ? x : Scalar(); });
}

void forEachIndex(llvm::ArrayRef<int64_t> shape,
                  llvm::function_ref<void(llvm::ArrayRef<int64_t>)> visit) {
  if (llvm::is_contained(shape, 0))
    return;
  Integers index(shape.size(), 0);
  while (true) {
    visit(index);
    size_t axis = shape.size();
    while (axis > 0 && ++index[axis - 1] == shape[axis - 1])
      index[--axis] = 0;
    if (axis == 0)
      return;
  }
}

} // namespace tidy
