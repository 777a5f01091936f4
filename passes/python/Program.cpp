#include "passes/python/Program.h"

#include "passes/python/Interpreter.h"
#include "passes/python/Lower.h"

namespace tidy::python {

std::deque<Program> Program::analyse(const Document &document, const Tree &tree,
                                     const Scopes &scopes, const FrameworkUse &use) {
  std::deque<Program> programs;
  llvm::DenseSet<const Node *> taken;
  for (const Framework other : use.others)
    for (const StepLoop &loop :
         programs.emplace_back(document, tree, scopes, use, other, taken).loops)
      taken.insert(loop.node);
  programs.emplace_front(document, tree, scopes, use, use.main, taken);
  return programs;
}

Program::Program(const Document &document, const Tree &tree, const Scopes &scopes,
                 const FrameworkUse &use, Framework framework,
                 const llvm::DenseSet<const Node *> &taken)
    : document(document), tree(tree), scopes(scopes), use(use), framework(framework),
      values(tree.nodes.size()) {
  if (framework == Framework::None)
    return;
  Interpreter(*this, taken).run();
  dropReadsInUses();
  choosesDevice = scopes.imports("torch_xla") || movesToDevice(*tree.root);
}

bool Program::movesToDevice(const Node &code) const {
  return findWithin(code, [&](const Node &node) {
    if (node.calleeName() != "to")
      return node.calleeName() == "cuda";
    const Node &device = node.argument(0, "device");
    return hasPart(device.text, {"dev", "cuda", "gpu", "rank", "xla"}) &&
           valueOf(device).place != Place::Host && valueOf(device).path != "cpu";
  });
}

const Value &Program::valueOf(const Node &node) const {
  static const Value nothing;
  return node.exists() ? values[node.id] : nothing;
}

std::string Program::pathOf(const Node &node) const {
  if (node.is(Kind::Attribute)) {
    const std::string object = pathOf(node[0]);
    return object.empty() ? "" : object + "." + node.word.str();
  }
  if (!node.is(Kind::Name))
    return "";
  // A variable may hold an import under another name.
  if (const Value &value = valueOf(node); value.is(Type::Library) && value.path.contains('.'))
    return value.path.str();
  const Scope *binder = scopes.around(node).binderOf(node.word);
  return binder ? binder->variables.find(node.word)->second.imported : "";
}

const StepLoop *Program::loopAt(const Node &node) const {
  const auto found = llvm::find_if(loops, [&](const StepLoop &loop) { return loop.node == &node; });
  return found == loops.end() ? nullptr : &*found;
}

const source::Routine &Program::routineOf(const Scope &scope) const {
  std::unique_ptr<source::Routine> &routine = routines[&scope];
  if (!routine)
    routine = lowerScope(*this, scope);
  return *routine;
}

/// A read that is only the means of a branch or a size is better named by that.
void Program::dropReadsInUses() {
  llvm::DenseSet<const Node *> inUse;
  for (const Event &user : events) {
    if (user.suspect ||
        (user.what != Event::Branch && (user.what != Event::Sized || !user.origin.isData())))
      continue;
    forEachWithin(*user.subject, [&](const Node &part) { inUse.insert(&part); });
    if (document.startOfLine(user.origin.at->begin) == document.startOfLine(user.subject->begin))
      inUse.insert(user.origin.at);
  }
  std::erase_if(events, [&](const Event &event) {
    return event.what <= Event::Copy && inUse.contains(event.node);
  });
}

std::string torchNameOf(StringRef path) {
  const auto [space, name] = path.rsplit('.');
  if (isOneOf(space, {"torch", "torch.nn.functional", "torch.Tensor", "torch.nn.utils.rnn"}))
    return name.str();
  if (isOneOf(space, {"torch.linalg", "torch.fft", "torch.special"}))
    return space.split('.').second.str() + "_" + name.str();
  return "";
}

} // namespace tidy::python
