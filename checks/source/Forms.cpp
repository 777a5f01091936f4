// Which of Dynamo's probes stands for an event, and what a `torch._check` tells a tracer.
#include "checks/source/Regions.h"

#include <cmath>

namespace tidy::source {
namespace {

/// Dynamo turns an `assert` into a check on the device, but only in its plainest form.
StringRef formOfAssert(const Node &assertion) {
  if (assertion[0].is(Kind::Not, Kind::Boolean))
    return "assert-with-not";
  const Node &message = assertion[1];
  return !message.exists() || (message.is(Kind::String) && message.count == 0)
             ? "assert"
             : "assert-with-format";
}

StringRef formOfRead(const Occurrence &read) {
  const StringRef name = read.name;
  const Node &statement = statementOf(*read.at);
  if (read.at == read.about && name == "bool")
    return statement.is(Kind::Assert)    ? formOfAssert(statement)
           : read.at->up().is(Kind::Not) ? "not"
                                         : "boolean-operator";
  if (read.at == read.about && name == "int")
    return "tensor-as-list-index";
  if (read.at->is(Kind::Compare))
    return name == "in" ? "tensor-in-list" : "contains";
  if (isOneOf(name, {"item", "float", "int", "bool", "equal", "allclose"}))
    return name;
  if (isOneOf(name, {"max", "min"}))
    return read.at->argument(-1, "key").exists() ? "python-max-with-key" : "python-max";
  if (isOneOf(name, {"any", "all", "filter"}))
    return "python-any";
  if (isOneOf(name, {"sort", "sorted"}))
    return "sorted";
  if (name.ends_with_insensitive("tensor"))
    return "tensor-of-tensors";
  if (name == "new_full")
    return "tensor-as-new-fill-value";
  return name == "is_nonzero"       ? "is-nonzero"
         : name == "range"          ? "range-of-tensor"
         : among<"factories">(name) ? "tensor-as-size"
                                    : "math-of-tensor";
}

StringRef formOfPrint(const Occurrence &print) {
  const Node &user = userOf(*print.at);
  if (print.at->is(Kind::Binary) && print.at != print.about)
    return "format-tensor-by-percent";
  if (user.is(Kind::String))
    return *print.at->end() == ':' ? "format-tensor-with-spec" : "format-tensor";
  // A call that writes is a break of its own.
  return isOneOf(user.calleeName(), {"str", "repr"}) ? "str-of-tensor" : "format-tensor-by-method";
}

StringRef formOfBranch(const Analysis &analysis, const Occurrence &branch) {
  const Node &origin = analysis.program.nodeAt(branch.origin);
  const bool isFor = branch.at->is(Kind::For);
  if (branch.cause == Origin::Count)
    return isFor ? "loop-over-selection" : "branch-on-count";
  const bool isRead = isOneOf(origin.calleeName(), {"item", "int", "float", "tolist"});
  if (isFor)
    return isRead ? "range-of-read" : "range-of-tensor";
  if (isRead || !branch.about->contains(origin))
    return "branch-on-read";
  return isOneOf(origin.calleeName(), {"equal", "allclose"}) ? origin.calleeName() : "branch";
}

/// The whole numbers for which a comparison with a literal holds.
struct WholeNumbers {
  const Node *subject;
  double least = -INFINITY;
  double most = INFINITY;
};

std::optional<WholeNumbers> spanOf(const Node &comparison) {
  const std::optional<double> bound = literalNumber(comparison[1]);
  const StringRef operation = comparison.word();
  if (!comparison.is(Kind::Compare) || comparison.count != 2 || !bound ||
      !isOneOf(operation, {"<", "<=", "==", ">=", ">"}))
    return std::nullopt;
  WholeNumbers span{&comparison[0]};
  if (!operation.starts_with("<"))
    span.least = operation == ">" ? std::nextafter(*bound, INFINITY) : *bound;
  if (!operation.starts_with(">"))
    span.most = operation == "<" ? std::nextafter(*bound, -INFINITY) : *bound;
  return span;
}

/// What an earlier statement of the same block has given a name; else the node itself.
const Node &expanded(const Node &node) {
  const Node *value = &node;
  for (const Node &earlier : statementOf(node).up().children())
    if (node.is(Kind::Name) && earlier.end() <= node.start && earlier[0].is(Kind::Assign) &&
        areSame(earlier[0][0], node))
      value = &earlier[0][1];
  return *value;
}

Settled settledBy(const Node &checked, const Node &condition) {
  if (areSame(checked, condition))
    return Settled::Yes;
  const bool isInequality = checked.word() == "!=";
  const std::optional<WholeNumbers> known = spanOf(checked);
  const std::optional<WholeNumbers> asked = spanOf(condition);
  if (isInequality && condition.word() == "==" && areSame(checked[0], condition[0]) &&
      areSame(checked[1], condition[1]))
    return Settled::Yes;
  if (known && asked &&
      (areSame(*known->subject, *asked->subject) ||
       areSame(expanded(*known->subject), expanded(*asked->subject)))) {
    if ((known->least >= asked->least && known->most <= asked->most) ||
        known->least > asked->most || known->most < asked->least)
      return Settled::Yes;
    // For whole numbers, `n > 0` is `n >= 1`.
    const bool isClose =
        std::abs(known->least - asked->least) <= 1 || std::abs(known->most - asked->most) <= 1;
    return isClose && known->least != 0 ? Settled::Perhaps : Settled::No;
  }
  const bool sharesName = findWithin(
      checked, [&](const Node &name) { return name.is(Kind::Name) && mentions(condition, name); });
  return sharesName ? Settled::Perhaps : Settled::No;
}

} // namespace

std::string formOf(const Examination &file, const Occurrence &event) {
  const Node &statement = statementOf(*event.at);
  switch (event.what) {
  case Event::Read:
    return formOfRead(event).str();
  case Event::Copy:
    if (event.name == "tolist")
      return llvm::is_contained({Element::Float, Element::Bool},
                                Element(file.analysis.guessOf(*event.about).element))
                 ? "tolist-of-floats"
                 : "tolist-of-integers";
    return isOneOf(event.name, {"cpu", "to", "copy_", ""}) ? "cpu" : "numpy";
  case Event::Print:
    return formOfPrint(event).str();
  case Event::TensorIndex:
    return isTarget(*event.at) ? "tensor-as-written-index" : "tensor-as-index";
  case Event::HiddenWait:
    return "waits-" + event.name;
  case Event::Validation:
    return "distribution";
  case Event::Branch:
    return formOfBranch(file.analysis, event).str();
  case Event::DataShaped:
    // On PyTorch, a function of Keras calls the one of its name.
    return event.name == "keras.ops.repeat" ? "shaped-repeat_interleave"
           : isUnder(event.name, "keras")   ? "shaped-" + lastPartOf(event.name).str()
                                            : "shaped-" + event.name;
  case Event::MaskedRead:
    return "masked-read";
  case Event::MaskedWrite:
    return statement[0].is(Kind::AugAssign) ? "masked-update" : "masked-write";
  case Event::MaskedFill:
    return "masked-fill";
  case Event::Sized:
    if (isOneOf(file.analysis.program.nodeAt(event.origin).calleeName(), {"item", "int", "tolist"}))
      return "read-as-size";
    return !event.name.empty()   ? "tensor-as-size"
           : isTarget(*event.at) ? "tensor-as-written-slice-bound"
                                 : "tensor-as-slice-bound";
  default:
    return event.what == Event::Break ? event.name : "";
  }
}

Settled settledByCheck(const Node &condition) {
  if (condition.is(Kind::Not))
    return settledByCheck(condition[0]);
  Settled best = Settled::No;
  for (const Node *inner = &statementOf(condition); inner->exists() && !inner->is(Kind::Function);
       inner = &statementOf(inner->up().up()))
    for (const Node &earlier : inner->up().children()) {
      if (&earlier == inner)
        break;
      // A tracer takes an `assert` on such a number as a check too.
      const Node &checked = earlier.is(Kind::Assert)                        ? earlier[0]
                            : earlier[0].calleeName().starts_with("_check") ? earlier[0].argument(0)
                                                                            : absent();
      if (checked.exists())
        best = std::max(best, settledBy(checked, condition));
    }
  return best;
}

} // namespace tidy::source
