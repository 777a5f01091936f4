#include "passes/python/Scopes.h"

#include "llvm/ADT/StringSet.h"

namespace tidy::python {
namespace {

Variable &bindName(Scope &scope, StringRef name, const Node &place) {
  Variable &variable = scope.variables[name];
  if (variable.bindings++ == 0)
    variable.first = &place;
  return variable;
}

/// Whether `backward` is called on it, even if divided or scaled first, or is given it.
bool isLoss(const Node &value) {
  const Node &user = value.up();
  if (user.is(Kind::Attribute))
    return user.up().calleeName() == "backward" &&
           (!user.up().argument(0).exists() || value.text.contains("loss"));
  if (user.is(Kind::Binary))
    return user.word == "/" && &user[0] == &value && isLoss(user);
  return &user.argument(0) == &value &&
         ((user.calleeName() == "scale" && isLoss(user)) ||
          (user.calleeName() == "backward" && value.text.contains("loss") &&
           user[0][0].is(Kind::Name)));
}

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

void noteUsage(const Node &name, Usage &usage) {
  const Node &parent = name.up();
  const StringRef method =
      parent.is(Kind::Attribute) && &parent.up()[0] == &parent ? parent.up().calleeName() : "";
  usage.asTensor |= (method != "backward" && isTensorOnlyMethod(method)) || isLoss(name);
  usage.isMovedToDevice |=
      method == "cuda" || (method == "to" && hasPart(parent.up().argument(0, "device").text,
                                                     {"device", "cuda", "xla"}));
  usage.asMask |= (parent.is(Kind::Unary) && parent.word == "~") ||
                  (parent.calleeName().starts_with("masked_") && &parent[1] == &name &&
                   parent[0][0].text != "torch");
  usage.asContainer |=
      (parent.is(Kind::Subscript) && parent[1].is(Kind::String)) ||
      (parent.is(Kind::Splat) && parent.word == "**") ||
      isOneOf(method, {"items", "keys", "values", "get", "pop", "append", "extend", "update"});
}

} // namespace

bool isTensorOnlyMethod(StringRef name) {
  static const llvm::StringSet<> names = {
      "backward",     "bfloat16",      "clamp",        "clamp_",      "contiguous", "detach",
      "dim",          "expand_as",     "index_select", "log_softmax", "long",       "masked_fill",
      "masked_fill_", "masked_select", "new_ones",     "new_zeros",   "numel",      "permute",
      "sigmoid",      "softmax",       "topk",         "type_as",     "unsqueeze",  "view_as"};
  return names.contains(name);
}

StringRef moduleLoadedBy(const Node &call) {
  if (!isOneOf(call.calleeName(), {"import_module", "importorskip", "__import__", "lazy_import",
                                   "try_import", "LazyLoader"}))
    return "";
  for (const Node *argument : call.children)
    if (argument->is(Kind::String) && frameworkOf(argument->word) != Framework::None)
      return argument->word;
  return "";
}

bool Scope::isTest() const {
  if (isClass())
    return llvm::any_of(node->children.drop_back(),
                        [](const Node *base) { return base->text.contains("Test"); }) ||
           node->word.starts_with("Test");
  // Lightning and Keras call `test_step`.
  return (node->word.starts_with("test") && node->word != "test" && node->word != "test_step") ||
         isDecorated("fixture");
}

llvm::ArrayRef<const Node *> Scope::parameters() const {
  return isFunction() ? (*node)[0].children : llvm::ArrayRef<const Node *>();
}

llvm::ArrayRef<const Node *> Scope::decorators() const {
  return node->up().is(Kind::Decorated) && &node->up().last() == node
             ? node->up().children.drop_back()
             : llvm::ArrayRef<const Node *>();
}

bool Scope::isDecorated(StringRef name) const {
  return llvm::any_of(decorators(), [&](const Node *each) { return each->word == name; });
}

const Scope *Scope::binderOf(StringRef name) const {
  for (const Scope *scope = this; scope; scope = scope->parent)
    if (auto found = scope->variables.find(name); found != scope->variables.end() &&
                                                  found->second.first &&
                                                  (scope == this || !scope->isClass()))
      return scope;
  return nullptr;
}

std::string Scope::title() const {
  const std::string name = node->is(Kind::Lambda) ? "lambda" : node->word.str();
  return owner() ? owner()->node->word.str() + "." + name : name;
}

Scopes::Scopes(const Tree &tree) {
  Scope &top = all.emplace_back(tree.root);
  visit(*tree.root, top);
  for (Scope &scope : all) {
    if (scope.isFunction())
      functionNames.insert(scope.node->word);
    for (const auto &[name, variable] : scope.variables)
      if (!variable.imported.empty())
        scope.importedNames.push_back(name);
  }
  holdsTests = (imports("unittest") || imports("pytest") || imports("absl.testing")) &&
               llvm::any_of(all, [](const Scope &scope) { return scope.isTest(); });
}

const Scope &Scopes::around(const Node &node) const {
  for (const Node *above = node.parent; above; above = above->parent)
    if (above->is(Kind::Function, Kind::Lambda, Kind::Class))
      return openedBy(*above);
  return module();
}

bool Scopes::imports(StringRef package) const {
  return llvm::any_of(imported, [&](const Import &each) { return isUnder(each.path, package); });
}

void Scopes::bindImports(const Node &statement, Scope &scope) {
  const bool isFrom = statement.is(Kind::ImportFrom);
  const std::string prefix = isFrom ? statement[0].word.str() + "." : "";
  for (const Node *item : statement.children.drop_front(isFrom ? 1 : 0)) {
    const StringRef name = item->is(Kind::As) ? (*item)[0].word : item->word;
    imported.push_back({canonicalPathOf(prefix + name.str()), item});
    if (item->is(Kind::As))
      bindName(scope, (*item)[1].word, *item).imported = imported.back().path;
    else
      bindName(scope, name.split('.').first, *item).imported =
          canonicalPathOf(prefix + name.split('.').first.str());
  }
}

void Scopes::visit(const Node &node, Scope &scope) {
  if (node.is(Kind::Import, Kind::ImportFrom))
    return bindImports(node, scope);
  if (node.is(Kind::Name)) {
    const Node &holder = node.up().is(Kind::Splat) ? node.up() : node;
    if (isTarget(node) || (holder.up().is(Kind::Parameter) && &holder.up()[0] == &holder))
      bindName(scope, node.word, node);
    else if (node.up().is(Kind::Attribute, Kind::Unary, Kind::Binary, Kind::Call, Kind::Subscript,
                          Kind::Splat))
      noteUsage(node, scope.variables[node.word].usage);
    return;
  }
  if (const StringRef module = moduleLoadedBy(node); !module.empty())
    imported.push_back({module.str(), &node});
  Scope *inner = &scope;
  if (node.is(Kind::Function, Kind::Lambda, Kind::Class)) {
    if (!node.is(Kind::Lambda))
      bindName(scope, node.word, node);
    byNode[&node] = inner = &all.emplace_back(&node, &scope);
  }
  for (const Node *child : node.children)
    visit(*child, *inner);
  if (inner == &scope || !inner->isFunction())
    return;
  for (const Node *statement : node.last().children)
    if (statement->is(Kind::Global))
      for (const Node *name : statement->children)
        inner->variables[name->word].first = nullptr;
}

} // namespace tidy::python
