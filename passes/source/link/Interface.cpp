#include "passes/source/link/Interface.h"

#include "passes/source/library/Words.h"

#include "llvm/Support/xxhash.h"

namespace tidy::source {

void fields(Archive &a, FrameworkUse &u) {
  a(u.main, u.others, u.keras, u.isAssumed, u.chosenKeras, u.importsKeras, u.guessesTensorFlow);
}
void fields(Archive &a, Definition &d) { a(d.sort, d.name, d.owner, d.piece, d.least, d.most); }
void fields(Archive &a, Interface &i) {
  a(i.path, i.index, i.language, i.hash, i.error, i.errorLine, i.use, i.holdsTests, i.pieces,
    i.imported, i.exports, i.offered, i.registrars, i.patched, i.definitions, i.bases, i.habits);
}

/// How many arguments a call of the function needs, and how many it may have.
static std::pair<unsigned, unsigned> arityOf(const Scope &function) {
  const bool takesSelf = function.owner() && !function.isDecorated("staticmethod");
  unsigned least = 0;
  unsigned most = 0;
  for (const Node &parameter :
       function.parameters().drop_front(takesSelf && !function.parameters().empty())) {
    least += parameter.word().empty() && !parameter[1].exists() ? 1 : 0;
    most += parameter.word().empty() ? 1 : 1000;
  }
  return {least, most};
}

/// Whether the assignment puts a parameter in a table that outlives the call.
static bool storesParameter(const Unit &unit, const Node &node) {
  if (!node.is(Kind::Assign) || !node[0].is(Kind::Subscript) || !node[1].is(Kind::Name))
    return false;
  const Variable *given = unit.variableOf(node[1]);
  const Variable *table = node[0][0].is(Kind::Name) ? unit.variableOf(node[0][0]) : nullptr;
  return given && given->first && given->first->up().is(Kind::Parameter) &&
         (!table || table->scope == 0);
}

/// The functions that a decorator may register, or that the top of the file keeps as values.
static void addRegistered(const Unit &unit, std::vector<Definition> &definitions) {
  auto add = [&](const Scope *function, const Node &registry, StringRef decorator = "") {
    if (!function || function->parent != &unit.module() || isNamedAsNoStep(function->name()))
      return;
    function = function->isClass() ? unit.definitionOf(function->find("__call__")) : function;
    if (!function)
      return;
    // `register_loss`, `LOSSES.register` or `LOSSES[name]`.
    StringRef kind = registry.lastName();
    if (kind.consume_front("register"); kind.ltrim('_').empty())
      kind = registry[0].lastName();
    kind = kind.starts_with_insensitive("regist") ? "" : kind.ltrim('_').take_front(3);
    const auto [least, most] = arityOf(*function);
    definitions.push_back(
        {Definition::Registered, decorator.str(), kind.str(), function->piece, least, most});
  };
  const bool isCxx = unit.language == Language::Cxx;
  for (const Node *node : unit.pieces.front().nodes)
    if (const Node &user = node->up(); isCxx && node->has(Resolved) && &user[0] != node) {
      for (const Scope &function : unit.scopes)
        if (llvm::is_contained(function.symbols, unit.symbols[node->link - 1].id))
          add(&function, absent());
    } else if (!isCxx && node->is(Kind::Name) &&
               (user.is(Kind::Pair) || (user.is(Kind::Assign) && user[0].is(Kind::Subscript)))) {
      add(unit.definitionOf(unit.variableOf(*node)), statementOf(*node)[0][0]);
    }
  for (const Scope &scope : unit.scopes) {
    if (isCxx && scope.node->isLambda())
      add(&scope, absent());
    for (const Node &decorator : isCxx ? ArrayRef<Node>() : scope.decorators())
      // `@convert.register` adds a case to a function that dispatches on types.
      if (const Node &name = withoutArguments(decorator);
          !unit.definitionOf(unit.variableOf(name[0])))
        add(&scope, name, name.lastName().starts_with("register") ? "" : name.lastName());
  }
}

static std::vector<std::string> offeredBy(const Unit &unit) {
  const Variable *all = unit.module().find("__all__");
  if (!all || !all->first)
    return {};
  const ArrayRef<Node> names = all->first->up()[1].children();
  auto isOtherUse = [&](const Node *node) {
    return node != all->first && unit.variableOf(*node) == all;
  };
  std::vector<std::string> offered;
  if (llvm::all_of(names, [](const Node &name) { return name.is(Kind::String); }) &&
      llvm::none_of(unit.pieces.front().nodes, isOtherUse))
    for (const Node &name : names)
      offered.emplace_back(name.word());
  return offered;
}

static void addPythonNames(const Unit &unit, Interface &interface) {
  interface.exports.reserve(unit.module().variables.size());
  for (const Variable *variable : unit.module().variables)
    interface.exports.emplace_back(variable->name, variable->imported);
  interface.offered = offeredBy(unit);
  for (const Node &node : unit.nodes)
    if (storesParameter(unit, node))
      interface.registrars.emplace_back(unit.pieces[unit.around(node).piece].at(0).word());
    else if (node.is(Kind::Attribute) && isTarget(node) && !unit.pathOf(node[0]).empty())
      interface.patched.emplace_back(node.word());
    else if (node.calleeName() == "setattr" && !unit.pathOf(node[1]).empty())
      interface.patched.emplace_back(node[2].is(Kind::String) && node[2].count == 0 ? node[2].word()
                                                                                    : "*");
}

void Interface::describe(const Unit &unit) {
  language = unit.language;
  use = unit.use;
  holdsTests = unit.holdsTests;
  habits = Habits::of(unit);
  for (const Piece &piece : unit.pieces)
    pieces.emplace_back(piece.hash, piece.size);
  pieces.front().first ^= llvm::xxh3_64bits(Archive::write(std::pair(use, holdsTests)));
  imported.assign(unit.imported.begin(), unit.imported.end());
  if (language == Language::Python)
    addPythonNames(unit, *this);
  if (!holdsTests)
    addRegistered(unit, definitions);
  for (const Scope &scope : unit.scopes) {
    if (scope.isClass() && language == Language::Python)
      for (const Node &base : (*scope.node)[0].children())
        bases.emplace_back(scope.name(), (base.is(Kind::Subscript) ? base[0] : base).lastName());
    if (!scope.isFunction() || scope.node->ordinal != 0)
      continue;
    const auto [least, most] = arityOf(scope);
    if (language == Language::Python && scope.owner() && !holdsTests)
      definitions.push_back({Definition::Method, scope.name().str(), scope.owner()->name().str(),
                             scope.piece, least, most});
    for (const StringRef symbol : scope.symbols)
      definitions.push_back(
          {Definition::Symbol, symbol.str(), scope.symbols.front().str(), scope.piece});
    if (language == Language::Cxx && scope.name() == "__init__")
      definitions.push_back({Definition::Symbol, constructorsOf(*scope.owner()),
                             scope.symbols.front().str(), scope.piece});
  }
  definitions.shrink_to_fit();
}

} // namespace tidy::source
