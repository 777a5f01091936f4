// Interprets the signatures that Registry.h describes.

#include "passes/graph/operators/Registry.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

using Axes = llvm::SmallVector<llvm::StringRef, 6>;

Axes axesOf(llvm::StringRef operand) {
  Axes axes;
  llvm::SplitString(operand, axes);
  return axes;
}

class Bindings {
public:
  explicit Bindings(Node &node) : node(node) {}

  void bind(size_t input, const Axes &axes) {
    const bool isOpen = llvm::is_contained(axes, "...");
    llvm::ArrayRef<Expr> shape =
        isOpen ? node.shapeOfAtLeast(input, axes.size() - 1) : node.shapeOfRank(input, axes.size());
    const size_t spanned = shape.size() + 1 - axes.size();
    for (llvm::StringRef axis : axes) {
      if (axis == "...") {
        batch = node.broadcast(batch, shape.take_front(spanned));
        shape = shape.drop_front(spanned);
        continue;
      }
      if (std::optional<Expr> known = sizeOf(axis); known && *known != shape.front())
        named[axis] =
            node.same(*known, shape.front(),
                      fmt::format("axis {} of {}", node.shape(input).size() - shape.size(),
                                  node.nameOfInput(input)));
      else if (axis != "_")
        named[axis] = shape.front();
      shape = shape.drop_front();
    }
  }

  Shape build(const Axes &axes) {
    Shape shape;
    for (llvm::StringRef axis : axes) {
      if (axis == "...")
        shape.append(batch);
      else if (std::optional<Expr> size = sizeOf(axis))
        shape.push_back(*size);
      else
        node.fail("lacks a required input");
    }
    return shape;
  }

private:
  std::optional<Expr> sizeOf(llvm::StringRef axis) {
    if (int64_t number = 0; !axis.getAsInteger(10, number))
      return number;
    if (axis.starts_with("@"))
      return node.intAttr(axis.drop_front());
    auto found = named.find(axis);
    return found == named.end() ? std::nullopt : std::optional(found->second);
  }

  Node &node;
  llvm::SmallDenseMap<llvm::StringRef, Expr, 8> named;
  Shape batch;
};

} // namespace

void relate(Node &node, llvm::StringRef text) {
  auto [inputs, outputs] = text.split("->");
  Bindings bindings(node);
  size_t index = 0;
  for (llvm::StringRef input : llvm::split(inputs, ',')) {
    if (input.trim() != "*" && (index == 0 || node.has(index)))
      bindings.bind(index, axesOf(input));
    ++index;
  }
  if (!text.contains("->"))
    return;
  index = 0;
  for (llvm::StringRef output : llvm::split(outputs, ',')) {
    if (output.trim() != "*" && (index == 0 || index < node.outputCount()))
      node.out(index).shape = bindings.build(axesOf(output));
    ++index;
  }
}

Inference signature(llvm::StringRef text) {
  return [=](Node &node) { relate(node, text); };
}

} // namespace tidy
