#include "passes/source/solve/Analysis.h"

#include "passes/source/certain/Lower.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {

Analysis::Analysis(const Program &program, const Module &module, const ModuleFacts &facts,
                   const Company &company)
    : program(program), module(module), unit(module.unit()), company(company), facts(facts) {
  for (const Event &event : facts.events) {
    occurrences.push_back(
        {event, &program.nodeAt(event.node),
         &program.nodeAt(event.subject.module == module.id ? event.subject : Spot())});
    byNode.try_emplace({occurrences.back().at, event.what}, occurrences.size() - 1);
  }
}

Guess Analysis::guessOf(const Node &node) const {
  Guess guess;
  if (const auto piece =
          node.exists() ? facts.guesses.find(unit.around(node).piece) : facts.guesses.end();
      piece != facts.guesses.end() && !node.is(Kind::Function))
    guess = piece->second[node.ordinal];
  if (isCxx() && (node.declared == Declared::Tensor || node.isDeclaredNumber()))
    guess.type = node.declared == Declared::Tensor ? Type::Tensor : Type::Number;
  return guess;
}

const Occurrence *Analysis::find(Event::What what, const Node &node) const {
  const auto found = byNode.find({&node, what});
  return found == byNode.end() ? nullptr : &occurrences[found->second];
}

const Routine &Analysis::routineOf(const Scope &scope) const {
  std::unique_ptr<Routine> &routine = routines[&scope];
  if (!routine)
    routine = source::routineOf(scope, [&](const Node &node) {
      return guessOf(node).is(Type::Model, Type::Object, Type::Container, Type::Choice);
    });
  return *routine;
}

std::optional<TensorCall> Analysis::tensorCallAt(const Node &node) const {
  if (!guessOf(node).mayBeTensor())
    return std::nullopt;
  TensorCall call{&node};
  if (node.is(Kind::Binary, Kind::Unary, Kind::Compare, Kind::AugAssign)) {
    call.name = nameOfOperator(node);
    call.isInPlace = node.is(Kind::AugAssign);
    llvm::append_range(call.operands, llvm::make_pointer_range(node.children()));
    return call.name.empty() ? std::nullopt : std::optional(call);
  }
  if (!node.is(Kind::Call) || node.hasSplat() || !guessOf(node).is(Type::Tensor) ||
      node[0].has(Resolved))
    return std::nullopt;
  call.name = torchNameOf(unit.pathOf(node[0]));
  if (call.name.empty()) {
    if (const Guess receiver = guessOf(node[0][0]);
        !node[0].is(Kind::Attribute) || !(receiver.mayBeTensor() || receiver.is(Type::Unknown)))
      return std::nullopt;
    call.name = node[0].word();
    call.operands.push_back(&node[0][0]);
  }
  for (const Node &argument : node.children().drop_front())
    call.operands.push_back(&withoutKeyword(argument));
  call.isInPlace = call.name.ends_with('_') || node.argument(-1, "out").exists() ||
                   node.argument(-1, "inplace").exists();
  call.name = StringRef(call.name).rtrim('_').str();
  return call;
}

std::optional<TensorCall> Analysis::tensorCallAround(const Node &node) const {
  const Node &parent = node.up();
  const std::optional<TensorCall> call =
      tensorCallAt(parent.is(Kind::Attribute, Kind::Keyword) ? parent.up() : parent);
  return call && llvm::is_contained(call->operands, &node) ? call : std::nullopt;
}

const Node *Analysis::tensorReadBy(const Node &node) const {
  if (isOneOf(node.calleeName(), {"item", "is_nonzero"}) && node[0].is(Kind::Attribute) &&
      node.count == 1)
    return (isCxx() ? node.isDeclaredNumber() && node[0][0].declared == Declared::Tensor
                    : guessOf(node).isData)
               ? &node[0][0]
               : nullptr;
  const Guess given = guessOf(node[1]);
  return isOneOf(node.calleeName(), {"float", "bool"}) && node[0].is(Kind::Name) &&
                 node.count == 2 && given.mayBeTensor() && given.place != Place::Host
             ? &node[1]
             : nullptr;
}

bool isLostWrite(const Node &selection) {
  const Node &user = selection.up();
  const Node &method = methodCalledOn(selection);
  return (selection.word() == "index" || selection.declared == Declared::Tensor) &&
         ((&user[0] == &selection && (user.is(Kind::AugAssign, Kind::Assign) ||
                                      (user.is(Kind::Opaque) && user.word().ends_with("=")))) ||
          (method.calleeName().ends_with("_") && method.up().is(Kind::Statement)));
}

} // namespace tidy::source
