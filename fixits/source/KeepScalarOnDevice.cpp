#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

/// Whether this statement or the next reads the same tensor, or what is computed from it here.
bool isReadAgain(const Analysis &analysis, const Occurrence &read, const Node &tensor) {
  auto plain = [](const Node &node) -> const Node * {
    return node.calleeName() == "detach" ? &node[0][0] : &node;
  };
  const Node &statement = statementOf(*read.at);
  const Node &next = neighbourOf(statement, 1);
  return llvm::any_of(analysis.occurrences, [&](const Occurrence &other) {
    return other.waits() && other.at != read.at && other.about->exists() &&
           // One that is computed with may get this fix too.
           !other.at->up().is(Kind::Binary) && !analysis.tensorCallAround(*other.at) &&
           (statement.contains(*other.at) || (!next.isLoop() && next.contains(*other.at))) &&
           (areSame(*plain(*other.about), *plain(tensor)) ||
            (statement[0].is(Kind::Assign, Kind::AugAssign) &&
             areSame(*plain(*other.about), statement[0][0])));
  });
}

/// Where a callee's values are not known, a reduction shows that an operand is a tensor.
bool isTensorOperand(const FixBuilder &fix, const Node &node) {
  const Guess guess = fix.guessOf(node);
  if (guess.mayBeTensor())
    return guess.place != Place::Host || fix.analysis.find(Event::Break, fix.anchor);
  if (!guess.is(Type::Unset, Type::Unknown))
    return false;
  if (node.is(Kind::Binary))
    return isTensorOperand(fix, node[0]) || isTensorOperand(fix, node[1]);
  return node[0].is(Kind::Attribute) && fix.unit.pathOf(node[0]).empty() &&
         isOneOf(node.calleeName(), {"sum", "mean"});
}

/// Follows a number that becomes a tensor with no axes, and rewrites what is done with it. It must
/// end in arithmetic with tensors on every path.
class ScalarFlow {
public:
  explicit ScalarFlow(FixBuilder &fix) : fix(fix) {}

  bool meetsTensor = false;
  /// Whether the tensor that was read may be written to before the number is last used.
  bool mayChange = false;

  /// Unless it `isSure`, the value may still be a number, so only operators may take it.
  bool follow(const Node &number, bool isSure) {
    const Node &user = userOf(number);
    mayChange |= user.is(Kind::AugAssign) || user.calleeName().ends_with("_");
    if (isLoggedByLightning(number) || (isSure && rewriteFill(user, number)))
      return meet(true);
    if (const std::optional<TensorCall> call = fix.analysis.tensorCallAround(number);
        call && user.is(Kind::Call))
      return meet(call->operands.size() == 2 && &call->operand(1) == &number &&
                  (!number.up().is(Kind::Keyword) || number.up().has(Positional)) &&
                  isTensorOperand(fix, call->operand(0)) &&
                  isOneOf(call->name, {"add", "sub", "mul", "div", "lt", "le", "gt", "ge",
                                       "clamp_min", "clamp_max"}));
    switch (user.kind) {
    case Kind::Unary:
      return user.word() == "-" && follow(user, isSure);
    case Kind::Binary:
    case Kind::Compare:
      return followOperator(user, user[&user[0] == &number ? 1 : 0], isSure);
    case Kind::AugAssign:
      return &user[1] == &number && isArithmetic(user) &&
             (isTensorOperand(fix, user[0]) ? meet(true) : followVariable(user[0], false));
    case Kind::Assign:
      return &user[1] == &number && user.up().is(Kind::Statement) &&
             followVariable(user[0], isSure);
    case Kind::Call:
      return (isSure && rewriteFunction(user, number)) ? follow(user, true)
                                                       : followArgument(user, number);
    default:
      return false;
    }
  }

  /// `max(n, 1)` to `n.clamp_min(1)`, `math.sqrt(n)` to `n.sqrt()`, and so on.
  bool rewriteFunction(const Node &call, const Node &number, StringRef before = "") {
    const std::string method = methodFor(call, number);
    const StringRef head(call.start, number.start - call.start);
    const StringRef tail(number.end(), call.end() - number.end());
    if (method.empty() || call.has(FromMacro) || head.contains('#') || tail.contains('#') ||
        head.contains("//") || tail.contains("//"))
      return false;
    const bool isBare = fix.isPostfix(number);
    fix.replaceText(head, isBare ? "" : "(");
    fix.replaceText(tail, fmt::format("{}{}{}", isBare ? "" : ")", before, method));
    return true;
  }

  /// `x.new_full(size, n)` to `x.new_empty(size).copy_(n)`.
  bool rewriteFill(const Node &call, const Node &number, StringRef after = "") {
    const StringRef name = call.calleeName();
    if (fix.analysis.isCxx() || &call[2] != &number || call[1].is(Kind::Keyword, Kind::Splat) ||
        !call[0].is(Kind::Attribute) || !fix.guessOf(call).mayBeTensor() ||
        call.text().contains('#') ||
        !(isOneOf(name, {"new_full", "full_like"}) ||
          (name == "full" && call.argument(-1, "dtype").exists())) ||
        call.argument(-1, "requires_grad").exists())
      return false;
    std::string options;
    for (const Node &option : call.children().drop_front(3))
      options += ", " + fix.text(option);
    std::string empty = name.str();
    fix.replaceText(call[0].text().take_back(name.size()),
                    empty.replace(name.find("full"), StringRef("full").size(), "empty"));
    const StringRef gap(call[1].end(), number.start - call[1].end());
    fix.replaceText(gap.substr(gap.find(',')), options + ").copy_(");
    fix.replaceText({number.end(), static_cast<size_t>(call.end() - number.end())},
                    after.str() + ")");
    fix.risk("a value that is out of the type's range no longer raises an error");
    return true;
  }

private:
  /// Its `log` takes a tensor, and reads that only when it writes it out.
  bool isLoggedByLightning(const Node &number) const {
    const Node &call = number.up().is(Kind::Pair) && &number.up()[1] == &number
                           ? number.up().up().up()
                           : number.up();
    return call.is(Kind::Call) && call[0][0].word() == "self" &&
           fix.unit.around(call).name().ends_with("_step") &&
           (call.calleeName() == "log" ? &call[2] == &number : call.calleeName() == "log_dict") &&
           llvm::any_of(fix.unit.imported,
                        [](StringRef each) { return each.contains("lightning"); });
  }

  bool meet(bool isTensor) {
    meetsTensor |= isTensor;
    return isTensor;
  }

  static bool isArithmetic(const Node &operation) {
    return isOneOf(operation.word(), {"+", "-", "*", "/"});
  }

  bool followOperator(const Node &operation, const Node &other, bool isSure) {
    if (operation.count != 2)
      return false;
    if (isTensorOperand(fix, other))
      return meet(isArithmetic(operation) || isOneOf(operation.word(), {"<", "<=", ">", ">="}));
    const bool isPower = operation.word() == "**" && literalNumber(operation[1]) > 0;
    return (isArithmetic(operation) || isPower) && !other.has(OddNumber) &&
           !other.is(Kind::List, Kind::Tuple, Kind::String) &&
           fix.guessOf(other).is(Type::Number, Type::Unknown, Type::Unset) &&
           follow(operation, isSure);
  }

  std::string methodFor(const Node &call, const Node &number) {
    if (FixBuilder::callsBuiltin(call, {"max", "min"}) && call.count == 3) {
      const Node &limit = call[&call[1] == &number ? 2 : 1];
      if (limit.is(Kind::Keyword, Kind::Splat) || limit.has(OddNumber) ||
          !fix.guessOf(limit).is(Type::Number, Type::Unknown))
        return "";
      if (&limit == &call[1])
        fix.risk(fmt::format("a NaN now passes `{}`", call.calleeName()));
      return fmt::format(".clamp_{}({})", call.calleeName() == "max" ? "min" : "max",
                         fix.text(limit));
    }
    if (call.count != 2 || &call[1] != &number)
      return "";
    if (FixBuilder::callsBuiltin(call, {"float", "int", "abs"}))
      return call.calleeName() == "int" ? ".long()" : fmt::format(".{}()", call.calleeName());
    const std::string path = fix.unit.certainPathOf(call[0]);
    const StringRef name = lastPartOf(path);
    if (!(isUnder(path, "math") || isUnder(path, "numpy")) ||
        !isOneOf(name, {"sqrt", "exp", "log", "log2", "log10", "log1p", "sin", "cos", "tanh"}))
      return "";
    fix.risk(fmt::format("`{}` gives NaN or Inf where it raised an error", name));
    return fmt::format(".{}()", name);
  }

  bool followVariable(const Node &name, bool isSure) {
    const Variable *variable = name.is(Kind::Name) ? fix.unit.variableOf(name) : nullptr;
    if (!variable || !variable->exposure.empty() || fix.analysis.isCxx() ||
        !fix.unit.scopeOf(*variable).isFunction())
      return false;
    mayChange = true;
    // Outside loops, earlier code never sees this value.
    const bool skipsEarlier =
        name.up().is(Kind::Assign) && !findAround(name, std::mem_fn(&Node::isLoop));
    const char *from = skipsEarlier ? name.start : fix.unit.root().start;
    if (const auto [known, isNew] = followed.try_emplace(variable, from); !isNew)
      return known->second <= from;
    SmallVector<const Node *> uses = fix.usesOf(*variable);
    const Node &statement = statementOf(name);
    if (skipsEarlier)
      llvm::erase_if(uses, [&](const Node *use) {
        return use->start < statement.end() && &fix.unit.around(*use) == &fix.unit.around(name);
      });
    isSure &= llvm::all_of(uses, [&](const Node *use) {
      return use == &name || (!isTarget(*use) && statement.up().contains(*use));
    });
    return llvm::all_of(uses, [&](const Node *use) {
      if (!isTarget(*use))
        return follow(*use, isSure);
      return !use->up().is(Kind::AugAssign) || keepOutOfPlace(use->up());
    });
  }

  /// `+=` would write to a tensor that another name or `backward` may hold.
  bool keepOutOfPlace(const Node &update) {
    const StringRef gap(update[0].end(), update[1].start - update[0].end());
    if (!isArithmetic(update) || &fix.unit.around(update) != &fix.scope)
      return false;
    const bool isBare = fix.isPostfix(update[1]) || literalNumber(update[1]);
    const StringRef sign = gap.substr(gap.find(update.word()), update.word().size() + 1);
    const StringRef rest = gap.substr(sign.end() - gap.begin()).take_while(llvm::isSpace);
    fix.replaceText({sign.begin(), sign.size() + rest.size()},
                    fmt::format("= {} {} {}", update[0].text(), update.word(), isBare ? "" : "("));
    if (!isBare)
      fix.insert(update.end(), ")");
    return true;
  }

  /// Into a function of this file, which other callers may still give a number.
  bool followArgument(const Node &call, const Node &number) {
    const Scope *owner = fix.unit.around(call).owner();
    const Node &callee = call[0];
    SmallVector<const Scope *> functions;
    const bool isMethod = owner && callee.is(Kind::Attribute) && callee[0].word() == "self";
    // A table of methods, as in `{"boxes": self.loss_boxes}[name](...)`.
    const Node &table = callee.is(Kind::Subscript) ? tableOf(callee[0]) : absent();
    if (isMethod)
      functions.push_back(fix.unit.definitionOf(owner->find(callee.word())));
    else if (callee.is(Kind::Name))
      functions.push_back(fix.unit.definitionOf(fix.unit.variableOf(callee)));
    for (const Node &pair : table.children())
      functions.push_back(owner && pair[1].is(Kind::Attribute) && pair[1][0].word() == "self"
                              ? fix.unit.definitionOf(owner->find(pair[1].word()))
                              : nullptr);
    if (functions.empty() || fix.analysis.isCxx())
      return false;
    fix.risk("a function that took the number now gets a tensor, also where it is overridden");
    return llvm::all_of(functions, [&](const Scope *function) {
      const Node &parameter =
          function && function->isFunction() ? parameterFor(*function, call, number) : absent();
      return parameter.exists() && followVariable(parameter[0], false);
    });
  }

  const Node &tableOf(const Node &name) const {
    const Variable *variable = name.is(Kind::Name) ? fix.unit.variableOf(name) : nullptr;
    const Node &value = variable && variable->bindings == 1 && variable->first
                            ? assignedTo(*variable->first)
                            : absent();
    return value.is(Kind::Dict) ? value : absent();
  }

  static const Node &parameterFor(const Scope &function, const Node &call, const Node &argument) {
    const ArrayRef<Node> parameters = function.parameters();
    const Node *found = parameters.end();
    if (argument.up().is(Kind::Keyword)) {
      found = llvm::find_if(
          parameters, [&](const Node &each) { return each[0].word() == argument.up().word(); });
    } else if (std::none_of(&call[1], &argument,
                            [](const Node &each) { return each.is(Kind::Splat); })) {
      const bool isBound = function.owner() && !function.isDecorated("staticmethod");
      found = parameters.begin() +
              std::min<size_t>(&argument - &call[1] + (isBound ? 1 : 0), parameters.size());
    }
    return found != parameters.end() &&
                   std::all_of(parameters.begin(), found + 1,
                               [](const Node &each) { return each.word().empty(); })
               ? *found
               : absent();
  }

  FixBuilder &fix;
  /// With the place from which each was followed.
  llvm::DenseMap<const Variable *, const char *> followed;
};

/// Whether a later write may reach this tensor, which `backward` now keeps.
bool mayBeWritten(const FixBuilder &fix, const Node &tensor) {
  const Node &root = withoutIndices(tensor);
  const Variable *variable = root.is(Kind::Name) ? fix.unit.variableOf(root) : nullptr;
  return root.is(Kind::Attribute) ||
         (variable && llvm::any_of(fix.usesOf(*variable), [](const Node *use) {
            return methodCalledOn(*use).calleeName().ends_with("_") ||
                   (use->up().is(Kind::AugAssign) && isTarget(*use)) ||
                   (use->up().is(Kind::Subscript) && isTarget(use->up()));
          }));
}

/// Of a read on the device, or of one on the host that ends a compiled graph.
const Node *tensorOfRead(const FixBuilder &fix, const Occurrence &read) {
  if (read.what != Event::Break)
    return fix.tensorReadBy(*read.at);
  return isOneOf(read.name, {"item", "float", "int"}) && read.about->exists() &&
                 fix.guessOf(*read.about).is(Type::Tensor)
             ? read.about
             : nullptr;
}

} // namespace

Fix keepScalarOnDevice(const Analysis &analysis, const Occurrence &read) {
  const Node &call = *read.at;
  FixBuilder fix(analysis, call);
  ScalarFlow flow(fix);
  const Node *tensor = tensorOfRead(fix, read);
  if (!tensor && read.about->exists() && fix.guessOf(*read.about).mayBeTensor() &&
      fix.isPostfix(*read.about) && flow.rewriteFill(call, *read.about, ".detach()"))
    return fix.finish("fill it from the tensor itself, with `copy_`");
  if (!tensor) {
    // `max(t, 1)` may give the tensor itself, with its gradient.
    if (read.what != Event::Read || !call.is(Kind::Call) || &read.about->up() != &call ||
        !fix.guessOf(*read.about).isScalar ||
        !flow.rewriteFunction(call, *read.about,
                              isOneOf(call.calleeName(), {"max", "min"}) ? "" : ".detach()"))
      return {};
  } else if (read.name == "bool" || fix.guessOf(*tensor).element == Element::Bool ||
             (analysis.isCxx() && call.declared < Declared::Float)) {
    return {};
  }
  if (!flow.follow(call, true) || !flow.meetsTensor)
    return {};
  fix.risk("the number keeps its tensor's type, so integers and halves may promote differently");
  if (tensor) {
    if (isReadAgain(analysis, read, *tensor))
      return fix.refuse("the next read would still wait for the same value");
    const bool isWhole = fix.guessOf(*tensor).element == Element::Integer;
    std::string text = fix.withoutAxes(*tensor);
    if (call.calleeName() == "int" && !isWhole)
      text += ".long()";
    else if (!isWhole && tensor->calleeName() != "detach")
      text += ".detach()";
    if (call.calleeName() == "float" && fix.guessOf(*tensor).element != Element::Float)
      text += ".float()";
    // The number did not change with the tensor.
    const std::optional<TensorCall> last = analysis.tensorCallAt(*tensor);
    if ((flow.mayChange || mayBeWritten(fix, *tensor)) &&
        !(last && !last->isInPlace && (last->has(Trait::Reduces) || last->has(Trait::Elementwise))))
      text += ".clone()";
    fix.replace(call, text);
  }
  return fix.finish("compute with the tensor itself, detached");
}

} // namespace tidy::source
