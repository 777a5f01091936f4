#include "passes/python/Syntax.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::python {

const Node &absent() {
  static constexpr Node node{.kind = Kind::Absent};
  return node;
}

const Node &Node::operator[](size_t index) const {
  return index < children.size() ? *children[index] : absent();
}

const Node &Node::up() const { return parent ? *parent : absent(); }

StringRef Node::calleeName() const {
  return is(Kind::Call) && (*this)[0].is(Kind::Name, Kind::Attribute) ? (*this)[0].word : "";
}

const Node &Node::argument(int position, StringRef keyword) const {
  bool isCounted = true;
  for (size_t index = 1; index < children.size(); ++index) {
    const Node &given = *children[index];
    isCounted &= !given.is(Kind::Splat, Kind::Keyword);
    if (given.is(Kind::Keyword) && given.word == keyword)
      return given[0];
    if (isCounted && std::cmp_equal(index - 1, position))
      return given;
  }
  return absent();
}

bool Node::hasSplat() const {
  return llvm::any_of(children, [](const Node *child) { return child->is(Kind::Splat); });
}

bool hasPart(StringRef name, std::initializer_list<StringRef> parts) {
  return llvm::any_of(parts, [&](StringRef part) { return name.contains_insensitive(part); });
}

const Node *findWithin(const Node &root, llvm::function_ref<bool(const Node &)> test) {
  if (test(root))
    return &root;
  for (const Node *child : root.children)
    if (const Node *found = findWithin(*child, test))
      return found;
  return nullptr;
}

void forEachWithin(const Node &root, llvm::function_ref<void(const Node &)> visit) {
  visit(root);
  for (const Node *child : root.children)
    forEachWithin(*child, visit);
}

const Node *findAround(const Node &node, llvm::function_ref<bool(const Node &)> test) {
  for (const Node *above = node.parent; above; above = above->parent) {
    if (test(*above))
      return above;
    if (above->is(Kind::Function, Kind::Lambda))
      break;
  }
  return nullptr;
}

const Node &statementOf(const Node &node) {
  const Node *statement = &node;
  while (statement->parent && !statement->parent->is(Kind::Block))
    statement = statement->parent;
  return *statement;
}

const Node &neighbourOf(const Node &statement, int distance) {
  const Node &block = statement.up();
  if (!block.is(Kind::Block))
    return absent();
  const auto *place = llvm::partition_point(
      block.children, [&](const Node *other) { return other->begin < statement.begin; });
  return block[place - block.children.begin() + distance];
}

bool areSame(const Node &one, const Node &other) {
  return one.kind == other.kind && one.word == other.word &&
         std::ranges::equal(one.children, other.children,
                            [](const Node *a, const Node *b) { return areSame(*a, *b); }) &&
         (!one.is(Kind::Other, Kind::Compare) || one.children.size() == 2 ||
          one.text == other.text);
}

bool mentions(const Node &root, const Node &wanted) {
  return findWithin(root, [&](const Node &node) { return areSame(node, wanted); }) != nullptr;
}

bool isTarget(const Node &node) {
  const Node &parent = node.up();
  if (parent.is(Kind::Tuple, Kind::List, Kind::Splat))
    return isTarget(parent);
  return parent.is(Kind::As)
             ? &parent[1] == &node
             : parent.is(Kind::Assign, Kind::AugAssign, Kind::For, Kind::ForClause) &&
                   &parent[0] == &node;
}

std::optional<double> literalNumber(const Node &node) {
  if (node.is(Kind::Unary) && node.word == "-") {
    const std::optional<double> operand = literalNumber(node[0]);
    return operand ? std::optional(-*operand) : std::nullopt;
  }
  if (!node.is(Kind::Number))
    return std::nullopt;
  std::string digits = node.text.str();
  std::erase(digits, '_');
  if (int64_t whole = 0; !StringRef(digits).getAsInteger(0, whole))
    return whole;
  double value = 0;
  return StringRef(digits).getAsDouble(value) ? std::nullopt : std::optional(value);
}

bool isTemplateString(const Node &string) {
  return string.text.take_while(llvm::isAlpha).contains_insensitive('t');
}

} // namespace tidy::python
