#include "passes/python/TensorCall.h"

#include "llvm/ADT/StringSwitch.h"

namespace tidy::python {

StringRef nameOfOperator(const Node &node) {
  if (node.is(Kind::Unary))
    return node.word == "-" ? "neg" : node.word == "~" ? "bitwise_not" : "";
  const StringRef word = node.is(Kind::AugAssign) ? node.word.drop_back() : node.word;
  return llvm::StringSwitch<StringRef>(node.children.size() == 2 ? word : "")
      .Case("+", "add")
      .Case("-", "sub")
      .Case("*", "mul")
      .Case("/", "div")
      .Case("//", "floor_divide")
      .Case("%", "remainder")
      .Case("**", "pow")
      .Case("@", "matmul")
      .Case("&", "bitwise_and")
      .Case("|", "bitwise_or")
      .Case("^", "bitwise_xor")
      .Case("<", "lt")
      .Case("<=", "le")
      .Case(">", "gt")
      .Case(">=", "ge")
      .Case("==", "eq")
      .Case("!=", "ne")
      .Default("");
}

std::optional<TensorCall> TensorCall::of(const Program &program, const Node &node) {
  if (!program.valueOf(node).mayBeTensor())
    return std::nullopt;
  if (node.is(Kind::Binary, Kind::Unary, Kind::Compare) && !nameOfOperator(node).empty())
    return TensorCall{
        &node, nameOfOperator(node).str(), {node.children.begin(), node.children.end()}};
  if (!node.is(Kind::Call) || node.hasSplat() || !program.valueOf(node).is(Type::Tensor))
    return std::nullopt;
  TensorCall call{&node, torchNameOf(program.pathOf(node[0]))};
  if (call.name.empty()) {
    const Value &receiver = program.valueOf(node[0][0]);
    if (!node[0].is(Kind::Attribute) || !(receiver.mayBeTensor() || receiver.is(Type::Unknown)))
      return std::nullopt;
    call.name = node[0].word;
    call.operands.push_back(&node[0][0]);
  }
  for (const Node *argument : node.children.drop_front())
    call.operands.push_back(argument->is(Kind::Keyword) ? &(*argument)[0] : argument);
  call.isInPlace = call.name.ends_with('_') || node.argument(-1, "out").exists() ||
                   node.argument(-1, "inplace").exists();
  call.name = StringRef(call.name).rtrim('_').str();
  return call;
}

std::optional<TensorCall> TensorCall::around(const Program &program, const Node &node) {
  const Node &parent = node.up();
  const std::optional<TensorCall> call =
      of(program, parent.is(Kind::Attribute, Kind::Keyword) ? parent.up() : parent);
  return call && llvm::is_contained(call->operands, &node) ? call : std::nullopt;
}

const Node *tensorReadBy(const Program &program, const Node &node) {
  if (node.calleeName() == "item" && node[0].is(Kind::Attribute) && node.children.size() == 1)
    return program.valueOf(node).number.isData() ? &node[0][0] : nullptr;
  const bool converts = isOneOf(node.calleeName(), {"float", "bool"}) && node[0].is(Kind::Name) &&
                        node.children.size() == 2;
  return converts && program.valueOf(node[1]).holdsDeviceTensor() ? &node[1] : nullptr;
}

} // namespace tidy::python
