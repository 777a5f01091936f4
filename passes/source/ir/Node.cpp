#include "passes/source/ir/Node.h"

#include "llvm/ADT/Twine.h"

#include <algorithm>
#include <string>
#include <utility>

namespace tidy::source {

bool Node::contains(const Node &other) const {
  const Node *inner = &other;
  while (inner != this && inner->toParent != 0)
    inner += inner->toParent;
  return inner == this && exists();
}

StringRef Node::lastName() const {
  return is(Kind::Library) ? lastPartOf(word()) : is(Kind::Name, Kind::Attribute) ? word() : "";
}

const Node &Node::argument(int position, StringRef keyword) const {
  bool isCounted = true;
  for (size_t index = 1; index < count; ++index) {
    const Node &given = (*this)[index];
    isCounted &= !given.is(Kind::Splat, Kind::Keyword) || given.has(Positional);
    if ((given.is(Kind::Keyword) && given.word() == keyword) ||
        (isCounted && std::cmp_equal(index - 1, position)))
      return withoutKeyword(given);
  }
  return absent();
}

bool Node::hasSplat() const {
  return llvm::any_of(children(), [](const Node &child) { return child.is(Kind::Splat); });
}

const Node *findWithin(const Node &root, NodeTest test) {
  if (test(root))
    return &root;
  for (const Node &child : root.children())
    if (const Node *found = findWithin(child, test))
      return found;
  return nullptr;
}

void forEachWithin(const Node &root, llvm::function_ref<void(const Node &)> visit) {
  visit(root);
  for (const Node &child : root.children())
    forEachWithin(child, visit);
}

const Node *findAround(const Node &node, NodeTest test) {
  for (const Node *above = &node.up(); above->exists(); above = &above->up()) {
    if (test(*above))
      return above;
    if (above->is(Kind::Function))
      break;
  }
  return nullptr;
}

const Node &statementOf(const Node &node) {
  const Node *statement = &node;
  while (statement->up().exists() && !statement->up().is(Kind::Block))
    statement = &statement->up();
  return *statement;
}

const Node &neighbourOf(const Node &statement, int distance) {
  const Node &block = statement.up();
  return block.is(Kind::Block) ? block[&statement - &block[0] + distance] : absent();
}

std::string pathImportedBy(const Node &item) {
  const Node &module = item.up()[0];
  return module.exists() ? (module.word() + "." + item.word()).str() : item.word().str();
}

const Node &methodCalledOn(const Node &node) {
  return node.up().is(Kind::Attribute) ? callOf(node.up()) : absent();
}

bool areSame(const Node &one, const Node &other) {
  // Of a longer comparison, only the first operator is kept.
  const bool hidesText = one.is(Kind::Opaque) || (one.is(Kind::Compare) && one.count > 2);
  return one.kind == other.kind && one.word() == other.word() &&
         (!one.is(Kind::Name, Kind::Function) || one.link == other.link) &&
         std::ranges::equal(one.children(), other.children(), areSame) &&
         (!hidesText || one.text() == other.text());
}

bool mentions(const Node &root, const Node &wanted) {
  return findWithin(root, [&](const Node &node) { return areSame(node, wanted); }) != nullptr;
}

bool isTarget(const Node &node) {
  const Node &parent = node.up();
  switch (parent.kind) {
  case Kind::Tuple:
  case Kind::List:
  case Kind::Splat:
    return isTarget(parent);
  case Kind::Assign:
  case Kind::AugAssign:
  case Kind::For:
  case Kind::ForClause:
  case Kind::Parameter:
  case Kind::Library:
    return &parent[0] == &node;
  default:
    return parent.is(Kind::Handler) && &parent[1] == &node;
  }
}

std::optional<double> literalNumber(const Node &node) {
  if (node.is(Kind::Unary) && node.word() == "-") {
    const std::optional<double> operand = literalNumber(node[0]);
    return operand ? std::optional(-*operand) : std::nullopt;
  }
  if (!node.is(Kind::Number))
    return std::nullopt;
  if (int64_t whole = 0; !node.word().getAsInteger(0, whole))
    return whole;
  std::string digits = node.word().str();
  std::erase(digits, '_');
  char *end = nullptr;
  const double value = std::strtod(digits.c_str(), &end);
  return *end == '\0' && !digits.empty() ? std::optional(value) : std::nullopt;
}

} // namespace tidy::source
