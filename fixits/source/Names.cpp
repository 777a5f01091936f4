// The names that a fix may use: variables in scope, and Python's imports, to which it may add.
#include "fixits/source/FixBuilder.h"

#include "llvm/ADT/StringSwitch.h"

namespace tidy::source {
namespace {

/// The customary name of a module that importing its package does not make available.
StringRef aliasOf(StringRef module) {
  return llvm::StringSwitch<StringRef>(module)
      .Case("torch_xla.core.xla_model", "xm")
      .Case("torch_xla.runtime", "xr")
      .Case("torch_xla.distributed.parallel_loader", "pl")
      .Case("torch_xla.distributed.spmd", "xs")
      .Case("torch_xla.distributed.xla_multiprocessing", "xmp")
      .Default("");
}

/// Whether a lambda of C++ has the variable of a function around it, or the field of its class.
bool captures(const Scope &lambda, const Variable &variable) {
  const Node &whole = lambda.node->up();
  const StringRef list = whole.text().drop_front().ltrim();
  const bool isField = lambda.unit->scopeOf(variable).isClass();
  return list.starts_with("&]") || list.starts_with("&,") ||
         llvm::any_of(whole.children(), [&](const Node &capture) {
           return isField ? capture.is(Kind::Name) && capture.word() == "this"
                          : lambda.unit->variableOf(capture) == &variable;
         });
}

} // namespace

const Node &withoutIndices(const Node &node) {
  const Node *whole = &node;
  while (whole->is(Kind::Subscript, Kind::Convert))
    whole = &(*whole)[0];
  return *whole;
}

const Node &assignedTo(const Node &target) {
  const Node &user = target.up();
  if (user.is(Kind::Assign) && &user[0] == &target)
    return user[1];
  const Node &values = user.is(Kind::Tuple) ? assignedTo(user) : absent();
  return values.is(Kind::Tuple) && values.count == user.count ? values[&target - &user[0]]
                                                              : absent();
}

SmallVector<const Node *> valuesOfField(const Unit &unit, const Node &field) {
  SmallVector<const Node *> values;
  const Scope *owner = unit.around(field).owner();
  if (owner && field.is(Kind::Attribute) && isOneOf(field[0].word(), {"self", "this"}))
    forEachWithin(*owner->node, [&](const Node &other) {
      if (other.is(Kind::Attribute) && other.word() == field.word() &&
          other[0].word() == field[0].word() && assignedTo(other).exists())
        values.push_back(&assignedTo(other));
    });
  return values;
}

const Variable *FixBuilder::localOf(const Node &name) const {
  const Variable *variable = name.is(Kind::Name) ? unit.variableOf(name) : nullptr;
  return variable && &unit.scopeOf(*variable) == &scope && variable->exposure.empty() ? variable
                                                                                      : nullptr;
}

const Node &FixBuilder::valueOf(const Node &node) const {
  const Variable *variable = localOf(node);
  const Node &value = variable && variable->bindings == 1 && variable->first
                          ? assignedTo(*variable->first)
                          : absent();
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a node lives in its unit.
  return value.exists() ? value : node;
}

bool FixBuilder::meansTheSameAt(const Node &expression, const Node &place) const {
  if (expression.is(Kind::String, Kind::Number, Kind::Library))
    return expression.count == 0;
  const bool isSetLater = findWithin(*scope.node, [&](const Node &other) {
    return other.start >= place.start && areSame(other, expression) && isTarget(other);
  });
  if (isSetLater || expression.has(InMacro))
    return false;
  if (expression.is(Kind::Attribute))
    return meansTheSameAt(expression[0], place);
  const Variable *variable = expression.is(Kind::Name) ? unit.variableOf(expression) : nullptr;
  return variable && (expression.word() == "this" || isBoundAt(*variable, place));
}

bool FixBuilder::isBoundAt(const Variable &variable, const Node &place) const {
  const Scope &binder = unit.scopeOf(variable);
  if (!variable.first)
    return false;
  // Each lambda on the way must pass it on.
  const Scope *function = &scope;
  for (; analysis.isCxx() && binder.parent && function != &binder && function->node->isLambda();
       function = function->parent)
    if (!captures(*function, variable))
      return false;
  if (variable.first->up().is(Kind::Parameter))
    return true;
  const Node &statement = statementOf(*variable.first);
  // While a constructor initialises the fields, some of them have no value yet.
  if (binder.isClass() && analysis.isCxx())
    return function->owner() == &binder && !function->isDecorated("staticmethod") &&
           !statementOf(place).has(Implicit);
  if (analysis.isCxx() && &statement.up() == &unit.root() && !statement.word().empty() &&
      !scope.qualifiedName.starts_with((statement.word() + "::").str()))
    return false;
  if (!statement.is(Kind::Statement, Kind::Import))
    return false;
  // A function is taken to run after the scope around it has been set up.
  const bool isEarlier = statement.end() <= place.start;
  return (isEarlier && statement.up().contains(place)) ||
         (!analysis.isCxx() && &binder != &scope && scope.isFunction() && !binder.parent &&
          &statement.up() == binder.node);
}

SmallVector<const Variable *> FixBuilder::visibleVariables() const {
  SmallVector<const Variable *> found;
  llvm::StringSet<> names;
  for (const Scope *outer = &scope; outer; outer = outer->parent) {
    if (outer->isClass() && outer != &scope && !analysis.isCxx())
      continue;
    std::vector<const Variable *> own = outer->variables;
    std::erase_if(own, [&](const Variable *variable) {
      // In Python, a name hides another wherever in its function it is bound.
      return variable->name.empty() || (analysis.isCxx() && !isBoundAtAnchor(*variable));
    });
    llvm::stable_sort(own, [](const Variable *a, const Variable *b) {
      auto rank = [](const Variable *each) {
        const ptrdiff_t place = each->first ? reinterpret_cast<intptr_t>(each->first->start) : 0;
        return each->first && each->first->up().is(Kind::Parameter) ? place : -place;
      };
      return rank(a) < rank(b);
    });
    for (const Variable *variable : own)
      if (names.insert(variable->name).second && isBoundAtAnchor(*variable))
        found.push_back(variable);
  }
  return found;
}

bool FixBuilder::mayBeNegative(const Node &position) const {
  const Node &value = valueOf(position.is(Kind::Subscript) ? position[0] : position);
  return value.is(Kind::Unary, Kind::Binary) && value.word() == "-";
}

SmallVector<const Node *> FixBuilder::usesOf(const Variable &variable) const {
  SmallVector<const Node *> uses;
  forEachWithin(*unit.scopeOf(variable).node, [&](const Node &node) {
    if (node.is(Kind::Name) && unit.variableOf(node) == &variable)
      uses.push_back(&node);
  });
  return uses;
}

void FixBuilder::riskNeedingXla() {
  if (!unit.imports("torch_xla"))
    risk("the program now needs PyTorch/XLA");
}

std::string FixBuilder::spell(StringRef module, StringRef member) {
  std::string path = fmt::format("{}.{}", module, member);
  const StringRef alias = aliasOf(module);
  // An import under `try` is there if the code that is replaced already needs it.
  auto isUsedHere = [&](const Variable &variable) {
    return variable.imported == "torch" &&
           findWithin(anchor, [&](const Node &use) { return unit.variableOf(use) == &variable; });
  };
  std::string best;
  for (const Scope *outer = &scope; outer; outer = outer->parent)
    for (const Variable *variable : outer->variables) {
      if (variable->imported.empty() || !isUnder(path, variable->imported) ||
          (!alias.empty() && variable->imported.size() < module.size()) ||
          scope.lookUp(variable->name) != variable ||
          !(isBoundAtAnchor(*variable) || isUsedHere(*variable)))
        continue;
      const std::string own = variable->name.str() + path.substr(variable->imported.size());
      if (best.empty() || std::pair(own.size(), own) < std::pair(best.size(), best))
        best = own;
    }
  if (!best.empty())
    return best;
  const StringRef package = module.split('.').first;
  const StringRef usual = alias.empty() ? package : alias;
  // An import under `if` or `try` may be repeated, but no other meaning of the name may be hidden.
  const bool isTaken = llvm::any_of(unit.scopes, [&](const Scope &each) {
    const Variable *found = each.find(usual);
    return found && found->imported != (alias.empty() ? package : module);
  });
  if (alias.empty() && !isTaken) {
    addImport("import " + package.str());
    return path;
  }
  const std::string name = isTaken ? freshName(lastPartOf(module).str() + "_module") : alias.str();
  addImport(fmt::format("import {} as {}", module, name));
  return fmt::format("{}.{}", name, member);
}

} // namespace tidy::source
