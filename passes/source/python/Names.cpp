// Python's rules of scope: which variable each name stands for.
#include "passes/source/library/Libraries.h"
#include "passes/source/python/Lower.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy::python {
namespace {

using namespace source;

/// `tensorflow.compat.v1.x` is `tensorflow.x`, in all that is checked. And the `torch` that one of
/// the user's files passes on is torch.
std::string canonicalPathOf(StringRef path) {
  if (path.ends_with(".torch") && !isUnder(path, "safetensors") && !isUnder(path, "horovod"))
    return "torch";
  for (StringRef version : {"tensorflow.compat.v1", "tensorflow.compat.v2"})
    if (isUnder(path, version))
      return "tensorflow" + path.substr(version.size()).str();
  return path.str();
}

class Binder {
public:
  explicit Binder(Unit &unit) : unit(unit) {}

  void run() {
    unit.scopes.emplace_back();
    tables.emplace_back();
    declare(unit.root(), 0);
    for (const auto &[name, scope] : names)
      name->link = find(name->word(), scope);
  }

private:
  struct Table {
    unsigned parent = 0;
    bool isClass = false;
    /// To one more than the index of the variable. It is 0 for one that is `nonlocal`.
    llvm::SmallDenseMap<StringRef, uint32_t, 8> links{0};
  };

  uint32_t bind(StringRef name, unsigned scope) {
    const auto [entry, isNew] = tables[scope].links.try_emplace(name, unit.variables.size() + 1);
    if (isNew)
      unit.variables.push_back({name, scope});
    return entry->second;
  }

  uint32_t find(StringRef name, unsigned scope) const {
    for (unsigned outer = scope;; outer = tables[outer].parent) {
      if (outer == scope || !tables[outer].isClass)
        if (const uint32_t link = tables[outer].links.lookup(name))
          return link;
      if (outer == 0)
        return 0;
    }
  }

  void declareImports(const Node &statement, unsigned scope) {
    const StringRef module = statement[0].word();
    const std::string prefix = module.str() + (module.empty() || module.ends_with(".") ? "" : ".");
    for (const Node &item : statement.children().drop_front()) {
      unit.imported.push_back(unit.strings.save(canonicalPathOf(prefix + item.word().str())));
      if (const uint32_t link = item[0].exists() ? bind(item[0].word(), scope) : 0)
        unit.variables[link - 1].imported =
            item[0].has(Implicit)
                ? unit.strings.save(canonicalPathOf(prefix + item[0].word().str()))
                : unit.imported.back();
    }
  }

  void open(Node &definition, unsigned outer) {
    const auto own = static_cast<unsigned>(unit.scopes.size());
    const StringRef around = unit.scopes[outer].qualifiedName;
    const StringRef name = definition.word();
    unit.scopes.push_back({name.empty()     ? around
                           : around.empty() ? name
                                            : unit.strings.save(around + "." + name)});
    tables.emplace_back(outer, definition.is(Kind::Class));
    definition.link = own + 1;
    if (!name.empty())
      bind(name, outer);
    // Bases, defaults and decorators are worked out where the definition stands.
    for (const Node &part : definition[0].children()) {
      if (part.is(Kind::Parameter))
        declare(part[0], own);
      declare(part.is(Kind::Parameter) ? part[1] : part, outer);
    }
    declare(definition[1], own);
    for (const Node &decorator : definition.decorators())
      declare(decorator, outer);
  }

  void declare(const Node &constant, unsigned scope) {
    auto &node = const_cast<Node &>(constant);
    if (node.is(Kind::Function, Kind::Class))
      return open(node, scope);
    if (node.is(Kind::Name)) {
      if (isTarget(node))
        bind(node.word(), scope);
      names.emplace_back(&node, scope);
    } else if (node.is(Kind::Import)) {
      declareImports(node, scope);
    } else if (node.is(Kind::Global) && scope != 0) {
      for (const Node &name : node.children()) {
        const uint32_t link = node.word() == "global" ? bind(name.word(), 0) : 0;
        tables[scope].links[name.word()] = link;
      }
    } else if (const StringRef module = moduleLoadedBy(node); !module.empty()) {
      unit.imported.push_back(module);
      node.kind = Kind::Library;
      node.count = 0;
      node.setWord(module);
    }
    for (const Node &child : node.children())
      declare(child, scope);
  }

  Unit &unit;
  std::deque<Table> tables;
  std::vector<std::pair<Node *, unsigned>> names;
};

constexpr auto inClosure = "is used by another function or a generator, which may run at any time";
constexpr auto boundElsewhere = "is also bound or deleted by code that is not followed";

bool isNamePart(char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); }

/// Why all the variables of the function around the node are exposed; else empty.
StringRef exposureOfAllBy(const Node &node) {
  const StringRef word = node.word();
  if (node.is(Kind::Opaque))
    return "may be used by a shell line or a magic of the notebook";
  if (node.is(Kind::Attribute) &&
      ((word == "data" && isTarget(node)) || isOneOf(word, {"set_", "as_strided_"})))
    return "may get other contents, of another type, through `data` or `set_`";
  const bool readsFrame =
      node.is(Kind::Attribute)
          ? isOneOf(word, {"f_locals", "currentframe", "_getframe"})
          : node.is(Kind::Name) &&
                (isOneOf(word, {"locals", "eval", "exec", "breakpoint", "get_ipython"}) ||
                 (isOneOf(word, {"vars", "dir"}) && node.up().count == 1));
  return readsFrame ? "may be read by its name, through `locals()`, `eval` or the like" : "";
}

class ExposureFinder {
public:
  explicit ExposureFinder(Unit &unit) : unit(unit) {}

  /// `isDeferred` within a generator expression.
  void visit(const Node &node, const Scope &scope, bool isDeferred) {
    if (const StringRef reason = exposureOfAllBy(node); !reason.empty())
      for (const Scope *outer = &scope; outer; outer = outer->parent)
        for (const Variable *variable : outer->variables)
          expose(variable, reason);
    if (const Variable *variable = node.is(Kind::Name) ? unit.variableOf(node) : nullptr)
      visitName(node, *variable, isDeferred || &unit.scopeOf(*variable) != &scope);
    else if (node.is(Kind::String))
      exposeWordsOf(node, scope);
    else if (node.is(Kind::Case))
      exposeWords({node.start, static_cast<size_t>(node[1].start - node.start)}, scope);
    const bool opens = node.is(Kind::Function, Kind::Class);
    if (opens)
      expose(scope.find(node.word()), boundElsewhere);
    for (const Node &child : node.children())
      visit(child, opens ? unit.openedBy(node) : scope,
            !opens && (isDeferred || (node.is(Kind::Comprehension) && node.word() == "(")));
  }

private:
  static void expose(const Variable *variable, StringRef reason) {
    if (variable && variable->exposure.empty())
      const_cast<Variable *>(variable)->exposure = reason;
  }

  static void visitName(const Node &name, const Variable &variable, bool isElsewhere) {
    const Node *user = &name.up();
    while (user->is(Kind::Tuple, Kind::List, Kind::Splat))
      user = &user->up();
    if (isElsewhere)
      expose(&variable, inClosure);
    else if (user->is(Kind::Delete, Kind::Library, Kind::Global) ||
             (user->is(Kind::ForClause, Kind::Handler) && isTarget(name)))
      expose(&variable, boundElsewhere);
  }

  static void exposeWords(StringRef text, const Scope &scope) {
    for (text = text.drop_until(isNamePart); !text.empty();) {
      const StringRef word = text.take_while(isNamePart);
      expose(scope.lookUp(word), "is named in a format spec, a string, a pattern, or a notebook's "
                                 "shell line or magic, which may use it");
      text = text.drop_front(word.size()).drop_until(isNamePart);
    }
  }

  /// A format has names in braces, and a query of pandas has them after `@`.
  static void exposeWordsOf(const Node &string, const Scope &scope) {
    if (!scope.isFunction() || (!string.text().contains('{') && !string.text().contains('@')))
      return;
    std::string rest = string.text().str();
    int depth = 0;
    bool followsAt = false;
    for (char &c : rest) {
      depth = std::max(0, depth + (c == '{') - (c == '}'));
      followsAt = c == '@' || (followsAt && isNamePart(c));
      c = depth == 0 && !followsAt ? ' ' : c;
    }
    for (const Node &field : string.children())
      std::fill_n(rest.begin() + (field.start - string.start), field.length, ' ');
    exposeWords(rest, scope);
  }

  Unit &unit;
};

} // namespace

StringRef moduleLoadedBy(const Node &call) {
  if (!call.is(Kind::Call) || !among<"module-loaders">(call.calleeName()))
    return "";
  for (const Node &argument : call.children())
    if (argument.is(Kind::String) && frameworkOf(argument.word()) != Framework::None)
      return argument.word();
  return "";
}

void bindNames(Unit &unit) { Binder(unit).run(); }

void findExposures(Unit &unit) {
  for (Variable &variable : unit.variables)
    if (!unit.scopeOf(variable).isFunction())
      variable.exposure = "is no local variable, so other code or a later cell may use it";
  ExposureFinder(unit).visit(unit.root(), unit.module(), false);
}

} // namespace tidy::python
