#include "passes/source/ir/Unit.h"

#include "lint/support/Text.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Support/xxhash.h"

namespace tidy::source {
namespace {

/// Gives each node its ordinal, each scope its node, and each variable its bindings.
class Indexer {
public:
  explicit Indexer(Unit &unit) : unit(unit) {}

  void run() {
    unit.pieces.assign(1, {});
    digests.assign(1, "");
    Scope &module = unit.scopes.front();
    module.unit = &unit;
    module.node = &unit.root();
    visit(unit.nodes.back(), module, 0);
    for (auto [piece, digest] : llvm::zip(unit.pieces, digests))
      piece.hash = llvm::xxh3_64bits(digest);
  }

private:
  void digest(const Node &node, unsigned piece) {
    const std::array<uint32_t, 3> shape = {static_cast<uint32_t>(node.kind) |
                                               static_cast<uint32_t>(node.declared) << 8 |
                                               static_cast<uint32_t>(node.flags) << 16,
                                           node.count, node.wordSize};
    std::string &text = digests[piece];
    text.append(reinterpret_cast<const char *>(shape.data()), sizeof(shape));
    text += node.word();
    if (node.has(Resolved))
      text += unit.symbols[node.link - 1].id;
    if (node.declaredClass != 0)
      text += unit.scopes[node.declaredClass - 1].qualifiedName;
  }

  /// A function's signature, what it saves and the names that it shares matter to code that never
  /// enters it.
  void digestOutline(const Node &function) {
    digest(function, 0);
    for (const StringRef symbol : unit.openedBy(function).symbols)
      digests[0] += symbol;
    for (const Node &part : function.children())
      if (!part.is(Kind::Block))
        forEachWithin(part, [&](const Node &node) { digest(node, 0); });
    for (const Node &statement : function[1].children())
      if (statement.is(Kind::Statement) && statement[0].calleeName().contains("save"))
        forEachWithin(statement, [&](const Node &node) { digest(node, 0); });
  }

  void share(Variable &variable) {
    if (!variable.usage.isShared && variable.scope == 0)
      digests[0] += variable.name;
    variable.usage.isShared = true;
  }

  void bind(const Variable *found, const Node &at, const Scope &scope) {
    if (!found)
      return;
    auto &variable = const_cast<Variable &>(*found);
    if (&unit.scopeOf(variable) != &scope) {
      share(variable);
    } else if (variable.bindings++ == 0) {
      variable.first = &at;
    }
  }

  void visit(Node &node, const Scope &outer, unsigned piece) {
    const Scope *scope = &outer;
    if (node.is(Kind::Function, Kind::Class)) {
      bind(outer.find(node.word()), node, outer);
      if (node.is(Kind::Function) && piece == 0) {
        digestOutline(node);
        piece = unit.pieces.size();
        unit.pieces.emplace_back();
        digests.emplace_back();
      }
      Scope &own = unit.scopes[node.link - 1];
      own.unit = &unit;
      own.node = &node;
      own.parent = &outer;
      own.piece = piece;
      scope = &own;
    }
    node.ordinal = unit.pieces[piece].size++;
    unit.pieces[piece].nodes.push_back(&node);
    digest(node, piece);
    if (node.is(Kind::Name) && isTarget(node))
      bind(unit.variableOf(node), node, *scope);
    else if (node.is(Kind::Name) && node.has(ByReference) && unit.variableOf(node))
      share(unit.variables[node.link - 1]);
    for (const Node &child : node.children())
      visit(const_cast<Node &>(child), *scope, piece);
  }

  Unit &unit;
  std::vector<std::string> digests;
};

/// Whether the code may change what `object.name` holds, so that a frame should follow it.
bool changesAttribute(const Node &attribute) {
  return isTarget(attribute) || attribute.has(ByReference) ||
         (attribute.up().is(Kind::Subscript) && isTarget(attribute.up()) &&
          &attribute.up()[0] == &attribute);
}

/// Gives a variable to each `object.name` that a function changes.
void addAttributeVariables(Unit &unit, const Piece &piece) {
  llvm::SmallDenseMap<std::tuple<const Scope *, uint32_t, StringRef>, uint32_t, 8> links;
  for (const bool adds : {true, false})
    for (const Node *node :
         adds || !links.empty() ? ArrayRef(piece.nodes) : ArrayRef<const Node *>()) {
      if (!node->is(Kind::Attribute) || node->has(Resolved) || !(*node)[0].is(Kind::Name) ||
          (adds && !changesAttribute(*node)))
        continue;
      const Scope &scope = unit.around(*node);
      const std::tuple key(&scope, (*node)[0].link, node->word());
      if (adds && !links.contains(key)) {
        const unsigned index = scope.parent ? scope.node->link - 1 : 0;
        unit.variables.push_back({.name = node->word(),
                                  .scope = index,
                                  .declared = node->declared,
                                  .slot = unit.scopes[index].slots++});
        links[key] = unit.variables.size();
      }
      const_cast<Node *>(node)->link = links.lookup(key);
    }
}

} // namespace

bool Scope::isDecorated(StringRef decorator) const {
  return llvm::any_of(decorators(), [&](const Node &each) { return each.lastName() == decorator; });
}

bool Scope::isTest() const {
  if (isClass())
    return name().starts_with("Test") || llvm::any_of((*node)[0].children(), [](const Node &base) {
             return base.lastName().contains("Test");
           });
  // Lightning and Keras call `test_step`.
  return (name().starts_with("test") && name() != "test" && name() != "test_step") ||
         isDecorated("fixture");
}

static size_t bitOf(StringRef name) {
  return name.empty() ? 0
                      : ((name.size() * 37) + (name.front() * size_t{11}) +
                         (name[name.size() / 2] * size_t{3}) + name.back()) %
                            256;
}

const Variable *Scope::find(StringRef variable) const {
  if (!nameBits.test(bitOf(variable)))
    return nullptr;
  const auto found =
      llvm::partition_point(variables, [&](const Variable *each) { return each->name < variable; });
  return found != variables.end() && (*found)->name == variable ? *found : nullptr;
}

const Variable *Scope::lookUp(StringRef variable) const {
  for (const Scope *scope = this; scope; scope = scope->parent)
    if (const Variable *found =
            scope == this || !scope->isClass() ? scope->find(variable) : nullptr)
      return found;
  return nullptr;
}

std::string Scope::title() const {
  if (node->isLambda())
    return "lambda";
  if (unit->language == Language::Python)
    return owner() ? fmt::format("{}.{}", owner()->name(), name()) : name().str();
  // In the tree, a constructor and an operator have Python's names.
  const StringRef own = qualifiedName.substr(qualifiedName.rfind(':') + 1);
  return owner() ? fmt::format("{}::{}", owner()->name(), own) : own.str();
}

std::vector<unsigned> SourceText::lineStartsIn(StringRef all) {
  const bool hasReturns = all.contains('\r');
  std::vector<unsigned> starts = {0};
  for (size_t end = 0;
       (end = hasReturns ? all.find_first_of("\r\n", end) : all.find('\n', end)) < all.size();)
    starts.push_back(end += all.substr(end).starts_with("\r\n") ? 2 : 1);
  starts.shrink_to_fit();
  return starts;
}

size_t SourceText::lineIndex(unsigned offset) const {
  return llvm::upper_bound(lineStarts, offset) - lineStarts.begin() - 1;
}

std::optional<unsigned> SourceText::offsetFrom(unsigned first, const Location &at) const {
  const size_t index = lineIndex(first) + at.line - 1;
  return index < lineStarts.size() ? std::optional(lineStarts[index] + at.column - 1)
                                   : std::nullopt;
}

unsigned SourceText::startOfLine(unsigned offset) const {
  const unsigned start = lineStarts[lineIndex(offset)];
  return start == 0 && text().starts_with("\xEF\xBB\xBF") ? 3 : start;
}

unsigned SourceText::endOfLine(unsigned offset) const {
  const size_t index = lineIndex(offset);
  const StringRef line = text().slice(
      lineStarts[index], index + 1 < lineStarts.size() ? lineStarts[index + 1] : StringRef::npos);
  return std::max<size_t>(lineStarts[index] + line.rtrim("\r\n").size(),
                          std::min<size_t>(offset, text().size()));
}

std::string SourceText::withLineEnds(const Edit &edit) const {
  // The last line may have no end.
  const StringRef upToEnd = text().take_front(endOfLine(edit.offset) + 1);
  const size_t end = upToEnd.find_last_of("\r\n");
  const bool isPair = text().substr(end).starts_with("\r\n") ||
                      (end != StringRef::npos && text().take_front(end + 1).ends_with("\r\n"));
  SmallVector<StringRef> lines;
  for (const StringRef line : llvm::split(edit.text, '\n'))
    lines.push_back(line.rtrim('\r'));
  return llvm::join(lines, isPair ? "\r\n" : text().substr(end).starts_with("\r") ? "\r" : "\n");
}

Location SourceText::locate(unsigned begin, unsigned end) const {
  Location location = positionOf(begin, end - begin);
  location.text = lineAt(begin);
  return location;
}

std::string SourceText::placeOf(unsigned offset) const {
  const Location at = positionOf(offset, 0);
  return at.cell > 0 ? fmt::format("cell {}, line {}", at.cell, at.line)
                     : fmt::format("line {}", at.line);
}

const Span *spanAt(ArrayRef<Span> spans, unsigned offset) {
  const Span *span = std::ranges::upper_bound(spans, offset, {}, &Span::end);
  return span != spans.end() && span->begin <= offset ? span : nullptr;
}

void Unit::finish() {
  for (Scope &scope : scopes) {
    scope.variables.clear();
    scope.slots = 0;
  }
  for (Variable &variable : variables) {
    Scope &scope = scopes[variable.scope];
    variable.slot = scope.slots++;
    scope.variables.push_back(&variable);
    scope.nameBits.set(bitOf(variable.name));
  }
  for (Scope &scope : scopes)
    llvm::stable_sort(scope.variables,
                      [](const Variable *a, const Variable *b) { return a->name < b->name; });
  Indexer(*this).run();
  for (Piece &piece : pieces) {
    addAttributeVariables(*this, piece);
    piece.nodes.resize(&piece == pieces.data() ? piece.size : 1);
    piece.nodes.shrink_to_fit();
  }
}

const Node &Piece::at(uint32_t ordinal) const {
  const Node *node = ordinal < nodes.size() ? nodes[ordinal] : nodes.front();
  while (node->ordinal != ordinal)
    node = llvm::partition_point(node->children(),
                                 [&](const Node &child) { return child.ordinal <= ordinal; }) -
           1;
  return *node;
}

const Scope &Unit::around(const Node &node) const {
  for (const Node *above = &node.up(); above->exists(); above = &above->up())
    if (above->is(Kind::Function, Kind::Class))
      return openedBy(*above);
  return module();
}

const Scope *Unit::definitionOf(const Variable *variable) const {
  return variable && variable->first && variable->first->is(Kind::Function, Kind::Class)
             ? &openedBy(*variable->first)
             : nullptr;
}

std::string Unit::pathOf(const Node &node) const {
  if (node.is(Kind::Attribute)) {
    const std::string object = pathOf(node[0]);
    return object.empty() ? "" : object + "." + node.word().str();
  }
  const Variable *variable = variableOf(node);
  // It can only have come with an `import *`.
  if (!variable && node.is(Kind::Name) && node.word() == "torch")
    return "torch";
  return (node.is(Kind::Library) ? node.word() : variable ? variable->imported : "").str();
}

std::string Unit::certainPathOf(const Node &node) const {
  const Node *name = &node;
  while (name->is(Kind::Attribute))
    name = &(*name)[0];
  // Each `import torch.x` binds `torch` again.
  const Variable *variable = variableOf(*name);
  return !variable || variable->bindings == 1 || variable->imported == variable->name ? pathOf(node)
                                                                                      : "";
}

void FrameworkUse::runKerasOn(Framework backend) {
  if (!importsKeras || backend == Framework::None)
    return;
  others.insert(others.begin(), main);
  std::erase(others, backend);
  if (std::exchange(guessesTensorFlow, false))
    std::erase(others, Framework::TensorFlow);
  main = keras = backend;
}

bool Unit::imports(StringRef package) const {
  return llvm::any_of(imported, [&](StringRef path) { return isUnder(path, package); });
}

bool Unit::defines(StringRef function) const {
  return llvm::any_of(
      scopes, [&](const Scope &scope) { return scope.isFunction() && scope.name() == function; });
}

void TreeBuilder::place(const Node &node) {
  const auto index = static_cast<int32_t>(placed.size());
  Node &own = placed.emplace_back(node);
  for (uint32_t child = 0; child < own.count; ++child)
    placed[own.toChildren + child].toParent = index - own.toChildren - static_cast<int32_t>(child);
  own.toChildren = own.count > 0 ? own.toChildren - index : 0;
}

Node &TreeBuilder::make(Kind kind, size_t mark, StringRef text, StringRef word) {
  Node node{.kind = kind,
            .start = text.data(),
            .length = static_cast<uint32_t>(text.size()),
            .count = static_cast<uint32_t>(pending.size() - mark),
            .toChildren = static_cast<int32_t>(placed.size())};
  node.setWord(word);
  unsigned deepest = 0;
  for (size_t index = mark; index < pending.size(); ++index) {
    place(pending[index]);
    deepest = std::max(deepest, depths[index]);
  }
  drop(mark);
  depths.push_back(deepest + 1);
  return pending.emplace_back(node);
}

void TreeBuilder::rotate(size_t first, size_t middle) {
  std::rotate(pending.begin() + first, pending.begin() + middle, pending.end());
  std::rotate(depths.begin() + first, depths.begin() + middle, depths.end());
}

void TreeBuilder::drop(size_t mark) {
  pending.resize(mark);
  depths.resize(mark);
}

std::vector<Node> TreeBuilder::finish() {
  place(pending.back());
  placed.shrink_to_fit();
  return std::move(placed);
}

} // namespace tidy::source
