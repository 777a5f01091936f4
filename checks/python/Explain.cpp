#include "checks/python/Explain.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::python {
namespace {

constexpr size_t longestQuotation = 48;

StringRef describe(Origin::Cause cause) {
  switch (cause) {
  case Origin::Read:
    return "a value that is read from a tensor";
  case Origin::Copied:
    return "a tensor that is copied to the host";
  case Origin::Count:
    return "the number of elements that are selected";
  case Origin::Counter:
    return "a counter that advances with each step,";
  case Origin::Schedule:
    return "a counter that advances with each epoch,";
  case Origin::Random:
    return "a random number that is drawn";
  case Origin::Longest:
    return "the longest length in the batch, found";
  case Origin::Unpadded:
    return "a text that is not padded,";
  default:
    return "the contents of a batch, which reach the host";
  }
}

std::string describe(const Program &program, const Heat &heat) {
  const Node &cause = *heat.cause;
  const std::string place = program.document.placeOf(cause.begin);
  if (cause.isLoop() || cause.is(Kind::Comprehension)) {
    const StepLoop *loop = program.loopAt(cause);
    return fmt::format("in every step of the {}loop at {}", loop && loop->trains ? "training " : "",
                       place);
  }
  if (!cause.is(Kind::Function, Kind::Lambda))
    return "in what is traced at " + place;
  const std::string name = program.scopes.openedBy(cause).title();
  if (heat.level == Heat::Collates)
    return fmt::format("for every batch that `{}` puts together", name);
  return heat.isTraced ? fmt::format("while `{}` is traced", name)
                       : fmt::format("in every call of `{}`", name);
}

std::string baselinePlaceOf(const Node &node, const Document &document) {
  llvm::SmallVector<StringRef> names;
  for (const Node *outer = node.parent; outer; outer = outer->parent)
    if (outer->is(Kind::Function, Kind::Class))
      names.push_back(outer->word);
  // Of a loop or a definition, only the head.
  const StringRef text = document.text();
  size_t end = node.end();
  if (const auto *body =
          llvm::find_if(node.children, [](const Node *part) { return part->is(Kind::Block); });
      body != node.children.end())
    end = body == node.children.begin() ? node.begin : std::max(node.begin, body[-1]->end());
  return codePlace(llvm::join(llvm::reverse(names), "."), text, node.begin, end);
}

} // namespace

Diagnosis &Examination::report(StringRef rule, const Node &place, std::string message,
                               std::string help, BehaviourOn behaviourOn) {
  // Of a call, the name; of a subscript, the brackets. A chain of either may start lines earlier.
  const Node &named = place.is(Kind::Call)        ? place[0]
                      : place.is(Kind::Subscript) ? place[1]
                                                  : place;
  const unsigned begin = place.is(Kind::Call) && named.is(Kind::Attribute)
                             ? named.end() - named.word.size()
                             : named.begin;
  const unsigned end = place.is(Kind::Subscript) ? place.last().end() : named.end();
  return found.emplace_back(Finding{.rule = rule.str(),
                                    .message = std::move(message),
                                    .location = program.document.positionOf(begin, end - begin),
                                    .places = {baselinePlaceOf(place, program.document)},
                                    .help = std::move(help)},
                            begin, std::move(behaviourOn), &program.scopes.around(place));
}

Diagnosis &Examination::report(StringRef rule, const Event &event, std::string message,
                               std::string help, BehaviourOn behaviourOn) {
  const bool isAtSubject = event.what == Event::Branch || event.what == Event::Print;
  Diagnosis &diagnosis = report(rule, isAtSubject ? *event.subject : *event.node,
                                std::move(message), std::move(help), std::move(behaviourOn));
  diagnosis.suspect = program.use.isAssumed ? &program.scopes.around(*event.node) : event.suspect;
  const Document &document = program.document;
  if (const Node *source = event.origin.at;
      source && !(event.origin.isData() &&
                  document.startOfLine(source->begin) == document.startOfLine(diagnosis.offset)))
    diagnosis.finding.chain.push_back({"from", fmt::format("{} at {}", describe(event.origin.cause),
                                                           document.placeOf(source->begin))});
  if (event.heat.cause && event.heat.cause != event.node) {
    const Scope &function = program.scopes.around(*event.node);
    const bool isCalled =
        function.node->is(Kind::Function) && !function.node->contains(*event.heat.cause);
    diagnosis.finding.chain.push_back(
        {"runs", describe(program, event.heat) +
                     (isCalled ? fmt::format(", through `{}`", function.title()) : "")});
  }
  return diagnosis;
}

bool isReachedThroughXla(const Target &target) { return target.stack->pythonModule == "torch_xla"; }

BehaviourOn inSituation(Situation situation) {
  return [situation](const Target &target) { return target.stack->on(situation); };
}

BehaviourOn onEveryTarget(const Fault &fault) {
  return [&fault](const Target &target) {
    return target.chip.title.starts_with(fault.chips) ? fault.behaviour : Behaviour();
  };
}

BehaviourOn onXlaTargets(const Fault &fault) {
  return [&fault](const Target &target) {
    return isReachedThroughXla(target) ? onEveryTarget(fault)(target) : Behaviour();
  };
}

std::string quoted(const Node &node, StringRef otherwise) {
  const bool fits = !node.text.empty() && node.text.size() <= longestQuotation &&
                    node.text.find_first_of("\r\n`") == StringRef::npos;
  return fits ? fmt::format("`{}`", node.text) : otherwise.str();
}

} // namespace tidy::python
