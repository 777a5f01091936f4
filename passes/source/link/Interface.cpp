#include "passes/source/link/Interface.h"

#include "llvm/Support/xxhash.h"

namespace tidy::source {

void fields(Archive &a, FrameworkUse &u) { a(u.main, u.others, u.keras, u.isAssumed); }
void fields(Archive &a, Definition &d) { a(d.sort, d.name, d.owner, d.piece, d.least, d.most); }
void fields(Archive &a, Interface &i) {
  a(i.path, i.index, i.language, i.hash, i.error, i.errorLine, i.use, i.holdsTests, i.pieces,
    i.imported, i.exports, i.offered, i.definitions, i.bases);
}

std::pair<unsigned, unsigned> arityOf(const Scope &function) {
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

void Interface::describe(const Unit &unit) {
  language = unit.language;
  use = unit.use;
  holdsTests = unit.holdsTests;
  for (const Piece &piece : unit.pieces)
    pieces.push_back(piece.hash);
  pieces.front() ^= llvm::xxh3_64bits(Archive::write(std::pair(use, holdsTests)));
  imported.assign(unit.imported.begin(), unit.imported.end());
  if (language == Language::Python)
    for (const Variable *variable : unit.module().variables)
      exports.emplace_back(variable->name, variable->imported);
  if (const Variable *all = unit.module().find("__all__"); all && all->first) {
    const ArrayRef<Node> names = all->first->up()[1].children();
    auto isOtherUse = [&](const Node *node) {
      return node != all->first && unit.variableOf(*node) == all;
    };
    if (llvm::all_of(names, [](const Node &name) { return name.is(Kind::String); }) &&
        llvm::none_of(unit.pieces.front().nodes, isOtherUse))
      for (const Node &name : names)
        offered.emplace_back(name.word());
  }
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
}

} // namespace tidy::source
