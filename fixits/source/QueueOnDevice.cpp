#include "fixits/source/Postponement.h"
#include "fixits/source/Rewrites.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

/// The values that a call takes from its step, which are all that it needs to run later.
class QueuedValues {
public:
  QueuedValues(FixBuilder &fix, const Node &call) : fix(fix) {
    for (const Occurrence &wait : fix.analysis.occurrences)
      if (wait.what <= Event::Copy && call.contains(*wait.at) && wait.at != wait.about &&
          wait.at->contains(*wait.about))
        tensors.push_back(wait.about);
  }

  SmallVector<std::string> saved;
  /// The name that stands for each in the later call.
  SmallVector<std::pair<const Node *, std::string>> names;

  bool add(const Node &part) {
    if (llvm::is_contained(tensors, &part)) {
      save(part, copyOf(part));
      return true;
    }
    if (llvm::none_of(tensors, [&](const Node *tensor) { return part.contains(*tensor); }))
      return addHostValue(withoutKeyword(part));
    if (part.is(Kind::Call) && !(part[0].is(Kind::Attribute) && fix.unit.pathOf(part[0]).empty()))
      return FixBuilder::callsBuiltin(part, {"float", "int", "round"}) &&
             llvm::all_of(part.children().drop_front(),
                          [&](const Node &each) { return add(each); });
    return part.is(Kind::Call, Kind::Attribute, Kind::Keyword, Kind::Binary, Kind::Unary,
                   Kind::Tuple, Kind::List) &&
           llvm::all_of(part.children(), [&](const Node &each) { return add(each); });
  }

private:
  /// Anything that can change in place would be seen in its later state.
  bool addHostValue(const Node &value) {
    if (literalNumber(value) || (value.is(Kind::Constant, Kind::String) && value.count == 0) ||
        isUnder(fix.unit.certainPathOf(value), "torch") ||
        isUnder(fix.unit.certainPathOf(value), "numpy"))
      return true;
    save(value, fix.text(value));
    return fix.guessOf(value).is(Type::Number, Type::Text) ||
           (value.is(Kind::Call) && fix.isHostQuery(value)) ||
           (value.is(Kind::Subscript) && value[0].word() == "shape");
  }

  std::string copyOf(const Node &tensor) {
    // `cpu()` alone keeps the gradient.
    const Node *whole = &tensor;
    while (whole->up().is(Kind::Attribute) || callOf(*whole).exists())
      whole = &whole->up();
    const bool keepsGradient =
        whole != &tensor && !findWithin(*whole, [](const Node &part) {
          return part.is(Kind::Attribute) &&
                 isOneOf(part.word(), {"item", "detach", "data", "numpy", "tolist"});
        });
    const bool isDetached = tensor.calleeName() == "detach" || tensor.word() == "data";
    return fix.operand(tensor) + (keepsGradient || isDetached ? "" : ".detach()") + ".clone()";
  }

  void save(const Node &value, const std::string &text) {
    saved.push_back(text);
    names.emplace_back(
        &value, fix.freshName(names.empty() ? "kept" : fmt::format("kept{}", names.size() + 1)));
  }

  FixBuilder &fix;
  SmallVector<const Node *> tensors;
};

} // namespace

Fix queueOnDevice(const Analysis &analysis, const Occurrence &read) {
  const Node &statement = statementOf(*read.at);
  const Node &call = statement[0];
  const Node &holder = call[0][0];
  if (analysis.isCxx() || !statement.is(Kind::Statement) || statement.count != 1 ||
      !isOneOf(call.calleeName(), {"append", "extend", "update", "add"}) ||
      !call[0].is(Kind::Attribute) || call[0].contains(*read.at) ||
      analysis.guessOf(holder).mayBeTensor() || !analysis.unit.pathOf(holder).empty())
    return {};
  FixBuilder fix(analysis, *read.at);
  if (llvm::any_of(read.reach.enclosures,
                   [](const Enclosure &each) { return each.region == Region::Captured; }))
    return fix.refuse("a replay would not run the call again");
  Postponement later(fix, holder, call, [](const Node &) { return false; });
  if (!later.loop)
    return fix.finish("");
  QueuedValues values(fix, call);
  if (!llvm::all_of(call.children().drop_front(),
                    [&](const Node &argument) { return values.add(argument); }) ||
      values.saved.empty())
    return fix.refuse("the call takes more than numbers and what is read from tensors");
  // A progress bar, or an object that logs, does its work at once.
  for (const Node *use :
       fix.usesOf(*fix.unit.variableOf(holder.is(Kind::Name) ? holder : holder[0])))
    if (const StringRef maker = assignedTo(*use).calleeName();
        !maker.empty() && !isOneOf(maker, {"list", "set", "dict", "defaultdict", "deque"}) &&
        !maker.ends_with("Meter"))
      return fix.refuse(fmt::format("`{}` may do more than keep the values", call[0].text()));

  fix.risk(fmt::format("the tensors stay on the device until `{}` gets them, and a captured step "
                       "must leave this line outside its graph",
                       holder.text()));
  const std::string queue = later.nameFor("_pending", "Pending");
  const std::string saved = llvm::join(values.saved, ", ");
  fix.replace(call, fmt::format("{}.append({})", queue,
                                values.saved.size() > 1 ? "(" + saved + ")" : saved));
  later.write(queue + " = []",
              fmt::format("for {} in {}:\n{}",
                          llvm::join(llvm::make_second_range(values.names), ", "), queue,
                          fix.indented(fix.passage(fix.textWith(call, values.names), statement))),
              queue + ".clear()");
  return fix.finish(fmt::format("keep the tensors on the device, and read them {}", later.when()));
}

} // namespace tidy::source
