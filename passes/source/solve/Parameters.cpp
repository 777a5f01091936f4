// What a function's parameters hold: what a call gives them, or else what their declarations say.
#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

/// With each splat of a known tuple, or of known keywords, replaced by its items.
Call spread(const Call &call) {
  Call result{call.node, call.name};
  for (const Argument &argument : call.arguments)
    if (const Value &items = argument.value;
        argument.keyword == "*" && items.isItemised && !items.isDict && !items.isSize)
      for (const Value &item : items.items)
        result.arguments.push_back({"", argument.node, item});
    else if (argument.keyword == "**" && items.keys)
      for (const auto &[key, item] : llvm::zip(items.names(), items.items))
        result.arguments.push_back({key, argument.node, item});
    else
      result.arguments.push_back(argument);
  return result;
}

bool givesTensor(const Call &call, llvm::function_ref<bool(const Argument &)> isWanted) {
  return llvm::any_of(call.arguments, [&](const Argument &each) {
    return isWanted(each) && each.value.holdsDeviceTensor();
  });
}

/// What a library says that it passes: `model`, `outputs`, `counter` or `any`. Else empty.
StringRef kindGivenBy(const RootRule &rule, StringRef name, size_t position) {
  if (const auto named = rule.keywords.find(name); named != rule.keywords.end())
    return named->second;
  if (position < rule.parameters.size())
    return rule.parameters[position];
  return rule.parameters.empty() ? "" : "any";
}

} // namespace

Value Solver::guessParameter(const Scope &function, size_t index, const RootRule *rule) {
  const Node &parameter = function.parameters()[index];
  const Node &fallback = parameter[1];
  const bool isMethod = function.owner() && !function.isDecorated("staticmethod");
  if (index == 0 && isMethod)
    return function.isDecorated("classmethod")
               ? Value{.type = Type::Class, .scope = function.owner()}
               : instanceOf(*function.owner());
  const StringRef name = parameter[0].word();
  const StringRef kind = rule ? kindGivenBy(*rule, name, index - isMethod) : "";
  if (kind == "counter")
    return Value::ofNumber({Origin::Counter, &parameter});
  if (parameter.declared != Declared::Nothing &&
      (parameter.isDeclaredNumber() ||
       !(literalNumber(fallback) || isOneOf(fallback.word(), {"True", "False"})))) {
    return conformed(Value::unknown(), parameter, *function.unit);
  }
  if (kind == "model" || kind == "outputs")
    return kind == "model" ? Value{Type::Model} : Value::maybeTensor(Place::Device);
  if (fallback.exists() && fallback.word() != "None")
    return fallback.is(Kind::String)                                ? Value{Type::Text}
           : fallback.is(Kind::Number, Kind::Constant, Kind::Unary) ? Value::ofNumber()
                                                                    : Value::unknown();
  // A class of the project's that an annotation names.
  if (const Variable *named =
          parameter[2].exists() ? function.lookUp(parameter[2].word().trim("\"'")) : nullptr;
      named && !context.pace.isStep())
    if (const Value annotated = declaredValue(*named, *function.unit);
        annotated.is(Type::Class) && !function.unit->holdsTests &&
        !derivesFrom(annotated, [](StringRef base) {
          return base.ends_with("Config") || base.ends_with("Dict");
        }))
      return instanceOf(*annotated.scope);
  if (!rule || rule->collates || kind == "any" || among<"not-tensors">(name))
    return rule && rule->collates ? Value{Type::Unknown, Place::Host} : Value::unknown();
  const bool isMainInput = index == 1 && !parameter[2].exists() && parameter.word().empty();
  return Value::maybeTensor(isMainInput ? Place::Device : Place::Unknown);
}

/// For `*rest` and `**rest`; unset if the call says nothing.
Value Solver::restFor(const Scope &function, const Node &parameter, const Call &call,
                      int position) {
  const bool isList = parameter.word() == "*";
  const bool isOpen = llvm::any_of(
      call.arguments, [&](const Argument &each) { return each.keyword == parameter.word(); });
  if (isList && position >= 0 && !isOpen && call.find(position)) {
    SmallVector<Value, 4> rest;
    for (; call.find(position); ++position)
      rest.push_back(call.value(position));
    return store.tupleOf(rest);
  }
  Call left{call.node};
  for (const Argument &argument : isList || isOpen ? ArrayRef<Argument>() : call.arguments)
    if (!argument.keyword.empty() && !argument.isSplat() &&
        llvm::none_of(function.parameters(), [&](const Node &other) {
          return other.word().empty() && other[0].word() == argument.keyword;
        }))
      left.arguments.push_back(argument);
  if (left.takesDeviceTensor())
    return store.dictOf(left.arguments);
  // Nothing says which of a splat's items goes where.
  return givesTensor(call,
                     [&](const Argument &each) {
                       return isList ? each.keyword == "*" : each.keyword == "**";
                     })
             ? store.listOf(Value::maybeTensor(Place::Unknown))
             : Value();
}

SmallVector<Value, 6> Solver::parametersFor(const Value &function, const Call &written) {
  const Scope &scope = *function.scope;
  Call call = spread(written);
  if (function.isBound)
    call.arguments.insert(call.arguments.begin(), {"", call.node, function.items.front()});
  const bool isOpen = llvm::any_of(call.arguments, std::mem_fn(&Argument::isSplat));
  const RootRule *rule = ruleFor(scope);
  SmallVector<Value, 6> parameters;
  int position = 0;
  for (auto [index, parameter] : llvm::enumerate(scope.parameters())) {
    Value value;
    if (!parameter.word().empty()) {
      value = restFor(scope, parameter, call, std::exchange(position, INT_MIN));
    } else if (const Argument *given = call.find(position++, parameter[0].word())) {
      value = given->value;
    } else if (!isOpen && parameter[1].is(Kind::Number, Kind::Constant, Kind::String) &&
               parameter[1].count == 0) {
      const llvm::SaveAndRestore plain(context, Context{.isTrial = true});
      value = compute(parameter[1]);
    } else if (!isOpen && parameter[1].is(Kind::Name, Kind::Attribute, Kind::Function)) {
      value = evaluateIn(*scope.parent, parameter[1]);
    }
    // A flag, or a list of plain things, is no tensor: the call is meant for another function.
    if (value.is(Type::Tensor) && scope.unit->language == Language::Python &&
        (parameter.declared == Declared::Container ||
         isOneOf(parameter[1].word(), {"True", "False"})) &&
        scope.unit != &frame->unit)
      value = {};
    // A declaration says more than a value of which little is known.
    if (value.is(Type::Unset) ||
        (value.is(Type::Unknown, Type::MaybeTensor) && value.place != Place::Host)) {
      const Value guess = guessParameter(scope, index, rule);
      if (value.is(Type::Unset) && guess.is(Type::Unknown) &&
          givesTensor(call, std::mem_fn(&Argument::isSplat)))
        value = Value::maybeTensor(Place::Unknown);
      else if (guess.is(Type::Tensor) && value.is(Type::MaybeTensor))
        value.type = Type::Tensor;
      else if (value.is(Type::Unset) || !guess.is(Type::Unknown, Type::MaybeTensor, Type::Text) ||
               (guess.is(Type::MaybeTensor) && value.is(Type::Unknown)))
        value = parameter[1].exists() && guess.is(Type::Number) &&
                        parameter.declared == Declared::Nothing && !value.is(Type::Unset)
                    ? value
                    : guess;
    }
    // Each constant that the function may test makes another summary of it.
    if (value.isExact && !value.is(Type::Options) &&
        !scope.unit->variableOf(parameter[0])->usage.mayDecide &&
        !among<"constructors">(scope.name())) {
      value.isExact = false;
      value.holds = value.fails = always;
    }
    parameters.push_back(value);
  }
  return parameters;
}

} // namespace tidy::source
