// What a function's parameters hold: what a call gives them, or else what their declarations say.

#include "passes/python/Interpreter.h"

namespace tidy::python {
namespace {

/// What an annotation says, apart from `Optional`.
std::optional<Value> annotatedValue(StringRef annotation) {
  annotation = annotation.trim("\"'");
  annotation.consume_front("typing.");
  if (annotation.consume_front("Optional["))
    annotation.consume_back("]");
  annotation.consume_back(" | None");
  if (isOneOf(annotation, {"int", "float", "bool"}))
    return Value::ofNumber();
  if (annotation == "str")
    return Value{Type::Text};
  if (isOneOf(annotation, {"np.ndarray", "numpy.ndarray", "ndarray"}))
    return Value{Type::Array, Place::Host};
  annotation.consume_front("torch.");
  if (isOneOf(annotation, {"nn.Module", "Module"}))
    return Value{Type::Model};
  if (isOneOf(annotation, {"Tensor", "FloatTensor", "LongTensor", "IntTensor", "BoolTensor"}))
    return Value::tensor(Place::Unknown,
                         annotation == "BoolTensor" ? Element::Bool : Element::Unknown);
  return std::nullopt;
}

bool isSplat(const Argument &argument) { return argument.keyword.starts_with("*"); }

/// With each splat of a known tuple, or of known keywords, replaced by its items.
Call spread(const Call &call) {
  Call result{call.node, call.name};
  for (const Argument &argument : call.arguments)
    if (const Value &items = argument.value;
        argument.keyword == "*" && items.isItemised && !items.maker && !items.isSize)
      for (const Value &item : items.items)
        result.arguments.push_back({"", argument.node, item});
    else if (argument.keyword == "**" && !items.keys.empty())
      for (const auto &[key, item] : llvm::zip(items.keys, items.items))
        result.arguments.push_back({key, argument.node, item});
    else
      result.arguments.push_back(argument);
  return result;
}

/// The keywords that `**` collects, if all are known.
Call keywordsLeftBy(const Scope &function, const Call &call) {
  Call left{call.node};
  for (const Argument &argument : call.arguments)
    if (argument.keyword == "**")
      return {call.node};
    else if (!argument.keyword.empty() && !isSplat(argument) &&
             llvm::none_of(function.parameters(), [&](const Node *parameter) {
               return (*parameter)[0].word == argument.keyword;
             }))
      left.arguments.push_back(argument);
  return left;
}

} // namespace

Value Interpreter::guessParameter(const Scope &function, size_t index) {
  const Node &parameter = *function.parameters()[index];
  const bool isMethod = function.owner() && !function.isDecorated("staticmethod");
  if (index == 0 && isMethod)
    return function.isDecorated("classmethod") ? Value::unknown() : instanceOf(*function.owner());
  if (std::optional<Value> annotated = annotatedValue(parameter[1].text);
      annotated && !parameter[0].is(Kind::Splat) &&
      (annotated->is(Type::Number) || !literalNumber(parameter[2])) &&
      !isOneOf(parameter[2].word, {"True", "False"}))
    return *annotated;
  if (parameter[2].exists() && parameter[2].word != "None")
    return parameter[2].is(Kind::String)                                ? Value{Type::Text}
           : parameter[2].is(Kind::Number, Kind::Constant, Kind::Unary) ? Value::ofNumber()
                                                                        : Value::unknown();
  const StringRef name = nameOfParameter(parameter).word;
  // Lightning counts the batches. In a `forward`, `batch_idx` is often a tensor of indices.
  const bool isHook = isMethod && isTrainerHook(function.node->word);
  if ((isHook || function.node->word.ends_with("_step")) &&
      isOneOf(name, {"batch_idx", "batch_nb"}))
    return Value::ofNumber({Origin::Counter, &parameter});
  if (isHook && heatOnEntry(function).isStep())
    return isOneOf(name, {"pl_module", "model"})               ? Value{Type::Model}
           : hasPart(name, {"out", "loss"}) || name == "batch" ? Value::maybeTensor(Place::Device)
                                                               : Value::unknown();
  if (!heatOnEntry(function).isStep() ||
      isOneOf(name, {"ctx", "step", "global_step", "epoch", "iteration", "layer_idx",
                     "optimizer_idx", "dataloader_idx"}))
    return Value::unknown();
  const bool isMainInput = index == 1 && !parameter[1].exists() && !parameter[0].is(Kind::Splat);
  return Value::maybeTensor(isMainInput ? Place::Device : Place::Unknown);
}

llvm::SmallVector<Value, 6> Interpreter::parametersFor(const Value &function, const Call &written) {
  const Scope &scope = *function.scope;
  const Call call = spread(written);
  auto givesTensor = [&](auto isWanted) {
    return llvm::any_of(call.arguments, [&](const Argument &each) {
      return isWanted(each) && each.value.holdsDeviceTensor();
    });
  };
  // Nothing says which of a splat's items goes where, or which keywords another call gives.
  const Value perhaps = Value::maybeTensor(Place::Unknown);

  llvm::SmallVector<Value, 6> parameters;
  int position = function.isBound ? -1 : 0;
  for (auto [index, parameter] : llvm::enumerate(scope.parameters())) {
    const Node &name = (*parameter)[0];
    Value value = guessParameter(scope, index);
    if (name.is(Kind::Splat)) {
      llvm::SmallVector<Value, 4> rest;
      if (name.word == "*" && position >= 0 &&
          llvm::none_of(call.arguments, [](const auto &each) { return each.keyword == "*"; }))
        for (; call.find(position); ++position)
          rest.push_back(call.value(position));
      const Call keywords = name.word == "**" ? keywordsLeftBy(scope, call) : Call();
      if (!rest.empty())
        value = store.tupleOf(rest);
      else if (keywords.takesDeviceTensor())
        value = store.dictOf(keywords.arguments);
      else if (givesTensor([&](const Argument &each) {
                 return name.word == "*" ? each.keyword == "*" : !each.keyword.empty();
               }))
        value = store.listOf(perhaps);
      position = INT_MIN;
    } else if (const Argument *given = call.find(position++, name.word)) {
      // An annotation says more than a value of which little is known.
      if (!given->value.is(Type::Unknown, Type::MaybeTensor) || given->value.place == Place::Host ||
          !value.is(Type::Tensor, Type::Number, Type::Array, Type::Model) ||
          !(*parameter)[1].exists())
        value = given->value;
    } else if (value.is(Type::Unknown) && givesTensor(isSplat)) {
      value = perhaps;
    }
    parameters.push_back(value);
  }
  return parameters;
}

} // namespace tidy::python
