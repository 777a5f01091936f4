// Names what a fix needs in the terms of the file's imports, and adds those that it lacks.

#include "fixits/python/Draft.h"

#include "llvm/ADT/StringSwitch.h"

namespace tidy::python {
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

bool isImport(const Node &statement) { return statement.is(Kind::Import, Kind::ImportFrom); }

} // namespace

std::string Draft::spell(StringRef module, StringRef member) {
  std::string path = fmt::format("{}.{}", module, member);
  const StringRef alias = aliasOf(module);
  std::string best;
  for (const Scope *outer = &scope; outer; outer = outer->parent)
    for (const StringRef name : outer->importedNames) {
      const Variable &variable = outer->variables.find(name)->second;
      if (!isUnder(path, variable.imported) ||
          (!alias.empty() && variable.imported.size() < module.size()) ||
          scope.binderOf(name) != outer || !isBoundAtAnchor(name))
        continue;
      const std::string spelling = name.str() + path.substr(variable.imported.size());
      if (best.empty() || std::pair(spelling.size(), spelling) < std::pair(best.size(), best))
        best = spelling;
    }
  if (!best.empty())
    return best;

  const StringRef package = module.split('.').first;
  const StringRef usual = alias.empty() ? package : alias;
  // An import under `if` or `try` may be repeated, but no other meaning of the name may be hidden.
  const bool isTaken = llvm::any_of(program.scopes.all, [&](const Scope &each) {
    const auto found = each.variables.find(usual);
    return found != each.variables.end() && found->second.first &&
           found->second.imported != (alias.empty() ? package : module);
  });
  if (alias.empty() && !isTaken) {
    addImport("import " + package.str());
    return path;
  }
  const std::string name =
      isTaken ? freshName(module.substr(module.rfind('.') + 1).str() + "_module") : alias.str();
  addImport(fmt::format("import {} as {}", module, name));
  return fmt::format("{}.{}", name, member);
}

std::string Draft::builtin(StringRef name) {
  if (scope.binderOf(name))
    refuse(fmt::format("the fix needs Python's own `{}`, which the file hides", name));
  return name.str();
}

void Draft::addImport(const std::string &statement) {
  const llvm::ArrayRef<const Node *> top = program.tree.root->children;
  if (llvm::any_of(top, [&](const Node *other) {
        return other->text == statement && other->begin < anchor.begin;
      }))
    return;
  // Code may set the environment before it imports torch, so nothing goes above that import.
  const Node *last = nullptr;
  for (const Node *other : top)
    if (isImport(*other) && (other->end() <= anchor.begin || !last) &&
        (!last || other->text.contains(" torch") || !last->text.contains(" torch")))
      last = other;
  if (last && last->end() <= anchor.begin && document.endOfLine(last->end()) > anchor.begin)
    return insert(last->end(), "; " + statement);
  if (last && (last->end() <= anchor.begin || scope.isFunction())) {
    // A notebook's cell may be indented as a whole.
    const StringRef line = document.text().substr(document.startOfLine(last->begin));
    return insert(document.endOfLine(last->end()),
                  "\n" + line.take_front(line.find_first_not_of(" \t")).str() + statement);
  }
  const bool hasDocstring = top.size() > 1 && (*top.front())[0].is(Kind::String);
  insert(top[hasDocstring ? 1 : 0]->begin, statement + "\n");
}

} // namespace tidy::python
