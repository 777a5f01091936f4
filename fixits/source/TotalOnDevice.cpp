#include "fixits/source/Postponement.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

/// `total += term`, `total -= term` or `total = total + term`, as a whole statement.
struct Addition {
  const Node *change;
  const Node *total;
  const Node *term;
  StringRef sign;

  static std::optional<Addition> of(const Node &statement) {
    const Node &change = statement[0];
    if (!statement.is(Kind::Statement) ||
        !change[0].is(Kind::Name, Kind::Attribute, Kind::Subscript) || change.has(Declares) ||
        change.has(Impure))
      return std::nullopt;
    if (change.is(Kind::AugAssign) && isOneOf(change.word(), {"+", "-"}))
      return Addition{&change, &change[0], &change[1], change.word()};
    const Node &sum = change[1];
    if (change.is(Kind::Assign) && sum.is(Kind::Binary) && isOneOf(sum.word(), {"+", "-"}) &&
        areSame(sum[0], change[0]))
      return Addition{&change, &sum[0], &sum[1], sum.word()};
    return std::nullopt;
  }
};

bool isCount(const FixBuilder &fix, const Node &number) {
  if (const Certain &value = fix.certain(number);
      value.isWhole() || (value.kind == Certain::Number && value.types.isOne()))
    return value.isWhole();
  const Element element = fix.guessOf(number).element;
  return element == Element::Bool || element == Element::Integer;
}

/// The term as a tensor; empty if it is more than arithmetic on reads.
std::string liftTerm(FixBuilder &fix, const Node &term, bool isInPlace, bool isNested) {
  const Spelling &spelling = fix.spelling;
  if (!fix.hasRead(term))
    return fix.guessOf(term).mayBeTensor() || fix.guessOf(term).is(Type::Array) ? ""
                                                                                : fix.scalar(term);
  if (const Node *tensor = fix.tensorReadBy(term)) {
    // A total with no axes cannot take on those of a term in place.
    const std::string text = isInPlace ? fix.withoutAxes(*tensor) : fix.operand(*tensor);
    if (term.calleeName() == "bool")
      return "";
    if (!isCount(fix, term))
      return fix.spelled(spelling.toFloat, text + ".detach()");
    const bool tests = term.declared == Declared::Bool && fix.certain(*tensor).types != DType::Bool;
    return fix.spelled(spelling.toLong, tests ? fix.spelled(spelling.isNotZero, text) : text);
  }
  if (FixBuilder::callsBuiltin(term, {"float"}) && term.count == 2 && fix.tensorReadBy(term[1]) &&
      !isCount(fix, term[1]))
    return liftTerm(fix, term[1], isInPlace, isNested);
  if (term.is(Kind::Convert)) {
    const bool keepsValue =
        term.declared >= Declared::Float ||
        (term.declared == Declared::Integer && term[0].declared <= Declared::Integer);
    return keepsValue ? liftTerm(fix, term[0], isInPlace, isNested) : "";
  }
  const bool isPower = term.word() == "**" && literalNumber(term[1]) == 2;
  if (!term.is(Kind::Binary) || !(isPower || isOneOf(term.word(), {"+", "-", "*", "/"})))
    return "";
  const std::string left = liftTerm(fix, term[0], isInPlace, true);
  const std::string right = liftTerm(fix, term[1], isInPlace, true);
  if (left.empty() || right.empty())
    return "";
  const std::string text = fmt::format("{} {} {}", left, term.word(), right);
  return isNested || isOneOf(term.word(), {"+", "-"}) ? "(" + text + ")" : text;
}

bool isUsedAsInteger(const FixBuilder &fix, const Node &total) {
  return findWithin(*fix.scope.node, [&](const Node &use) {
    const Node &user = use.up();
    return areSame(use, total) && (user.calleeName() == "range" || user.is(Kind::Slice) ||
                                   (user.is(Kind::Subscript) && &user[0] != &use));
  });
}

/// Each addition to one total has a tensor of its own, so that their fixes are independent.
int additionsBefore(const FixBuilder &fix, const Addition &addition) {
  int earlier = 0;
  forEachWithin(*fix.scope.node, [&](const Node &node) {
    const std::optional<Addition> other = Addition::of(node);
    earlier += other && node.start < addition.change->start &&
               other->total->text() == addition.total->text() && fix.hasRead(*other->term);
  });
  return earlier;
}

/// Where the loop moves its tensors, as it can be written at `start`; or else any GPU.
std::string deviceOfSteps(FixBuilder &fix, const Node &loop, const Node &start) {
  const Node *move = findWithin(loop, [&](const Node &call) {
    const Node &device = call.argument(0, "device");
    return call.calleeName() == "to" && fix.guessOf(call).mayBeTensor() &&
           fix.guessOf(call).place != Place::Host && device.is(Kind::Name, Kind::Attribute) &&
           (fix.analysis.isCxx()
                ? device.declared == Declared::Device
                : device.word().contains_insensitive("device") ||
                      isOneOf(device.word(), {"dev", "gpu", "rank", "local_rank"})) &&
           fix.meansTheSameAt(device, start);
  });
  if (move)
    return fix.text(move->argument(0, "device"));
  if (fix.analysis.company.backend == "torch_xla" || fix.unit.torchPrefix == "at::")
    fix.refuse("a replay adds only to a tensor that is made before the loop, and no device is "
               "known there");
  return fix.spelled(fix.spelling.anyGpu);
}

} // namespace

Fix totalOnDevice(const Analysis &analysis, const Occurrence &read, Purpose purpose) {
  const std::optional<Addition> addition = Addition::of(statementOf(*read.at));
  if (!addition || analysis.guessOf(*addition->total).mayBeTensor())
    return {};
  FixBuilder fix(analysis, *read.at);
  const bool isItem = addition->total->is(Kind::Subscript);
  if (!fix.tensorReadBy(*read.at) || (isItem && !(*addition->total)[1].is(Kind::String)))
    return {};
  const Spelling &spelling = fix.spelling;
  const std::string total = fix.text(*addition->total);
  Postponement later(fix, *addition->total, *addition->change, [](const Node &use) {
    const std::optional<Addition> other = Addition::of(statementOf(use));
    return other && areSame(*other->total, use) && !other->term->contains(use);
  });
  if (!later.loop)
    return fix.finish("");
  // A replay runs no assignment again.
  const bool isInPlace = purpose.captures && !later.isWithinStep;
  const std::string term = liftTerm(fix, *addition->term, isInPlace, false);
  const bool counts = isCount(fix, *addition->term);
  const Declared type = addition->total->declared;

  if (term.empty() || !(isItem || fix.guessOf(*addition->total).is(Type::Number)) ||
      type == Declared::Bool || (type == Declared::Integer && !counts))
    return fix.refuse("the term is more than arithmetic on the value that is read");
  if (!counts && isUsedAsInteger(fix, *addition->total))
    return fix.refuse(fmt::format("`{}` is used as an integer, and the term may be none", total));
  if (isItem)
    fix.risk(fmt::format("the sum is kept in {}, and `{}` must be a number",
                         counts ? "int64" : "float32", total));
  proveTotal(fix, fix.codeOf(*addition->change), fix.codeOf(*later.loop), counts,
             later.triesAround());

  const std::string name = later.nameFor("_on_device", "OnDevice", additionsBefore(fix, *addition));
  const std::string flush = fmt::format("{} += {}{}", total,
                                        fix.spelled(counts                    ? spelling.readCount
                                                    : type == Declared::Float ? spelling.readFloat
                                                                              : spelling.readDouble,
                                                    name),
                                        spelling.statementEnd);
  if (isInPlace) {
    fix.replace(*addition->change,
                fmt::format("{}.{}_({})", name, addition->sign == "+" ? "add" : "sub", term));
    later.write(fix.spelled(counts ? spelling.newCountOn : spelling.newSumOn, name,
                            deviceOfSteps(fix, *later.loop, later.start())),
                flush, fmt::format("{}.zero_(){}", name, spelling.statementEnd), name);
  } else {
    fix.replace(*addition->change, fmt::format("{0} = {0} {1} {2}", name, addition->sign, term));
    later.write(fix.spelled(counts ? spelling.newCount : spelling.newSum, name), flush,
                fix.spelled(spelling.zeroAgain, name), name);
  }
  return fix.finish(fmt::format("keep `{}` on the device, and read it {}", total, later.when()),
                    Claim::Total);
}

} // namespace tidy::source
