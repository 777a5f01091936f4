#include "passes/source/certain/Routine.h"

#include "passes/source/certain/Flow.h"

namespace tidy::source {

Routine::Routine() {
  Code &unknown = *add(Code::Foreign);
  unknown.text = "this code";
  unknown.effect = Change::Anything;
  inOrder.push_back(&unknown);
}

Code *Routine::add(Code::Kind kind, llvm::ArrayRef<Code *> children) {
  Code &code = codes.emplace_back();
  code.kind = kind;
  code.children.assign(children.begin(), children.end());
  return &code;
}

Slot *Routine::addSlot(std::string name) { return &variables.emplace_back(std::move(name)); }

void Routine::number(Code &code) {
  code.first = inOrder.size();
  for (Code *child : code.children) {
    child->parent = &code;
    number(*child);
  }
  code.last = inOrder.size();
  inOrder.push_back(&code);
}

void Routine::analyse(Code &root) {
  number(root);
  followValues(*this, root);
}

const Code &Routine::codeOf(const void *syntax) const {
  const Code *code = bySyntax.lookup(syntax);
  return code ? *code : codes.front();
}

const Code *Routine::find(unsigned first, unsigned last, CodeTest test) const {
  for (unsigned place = first; place <= last; ++place)
    if (test(*inOrder[place]))
      return inOrder[place];
  return nullptr;
}

const Code *Routine::findWithin(const Code &root, CodeTest test) const {
  return find(root.first, root.last, test);
}

const Code *Routine::findBetween(const Code &start, const Code &end, CodeTest test) const {
  return find(start.last + 1, end.last, test);
}

const Code *Routine::findLater(const Code &site, CodeTest test) const {
  unsigned first = site.last + 1;
  for (const Code *above = site.parent; above; above = above->parent)
    if (above->kind == Code::Region)
      first = above->first;
  return find(first, whole().last, test);
}

} // namespace tidy::source
