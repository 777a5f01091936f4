// The functions that JAX, TensorFlow and `torch.compile` trace.
#include "passes/source/solve/Solver.h"

namespace tidy::source {
namespace {

/// Whatever reads a wrapper recurses through those within it.
constexpr unsigned maxWrappers = 1000;

/// Whether `static_argnums` or the like names this parameter, or may.
bool isStatic(ArrayRef<Argument> options, int position, StringRef name) {
  return llvm::any_of(options, [&](const Argument &option) {
    if (option.keyword == "**")
      return true;
    if (!option.keyword.starts_with("static_"))
      return false;
    const Value &given = option.value;
    return llvm::any_of(given.is(Type::Container) ? given.items : given, [&](const Value &item) {
      if (item.is(Type::Text) && !item.path.empty())
        return item.path == name;
      return !item.constant || *item.constant < 0 || *item.constant == position;
    });
  });
}

} // namespace

Value Solver::wrap(const Value &function, ArrayRef<Argument> given, const Node &at) {
  return functionOf({function, given.copy(store.memory)}, at);
}

Value Solver::functionOf(const Wrapper &wrapper, const Node &at) {
  unsigned count = 0;
  for (const Wrapper *inner = &wrapper; inner; inner = inner->inner.wrapper)
    ++count;
  if (count <= maxWrappers)
    return {.type = Type::Function, .wrapper = new (store.memory) Wrapper(wrapper)};
  noteGap(Gap::CallDepth, at);
  return Value::unknown();
}

Value Solver::traced(const Value &function, ArrayRef<Argument> options, const Node &at) {
  const Value compiled = functionOf({function, {}, &at, options.copy(store.memory)}, at);
  if (!context.isTrial && compiled.wrapper && mayFollow(at))
    round.tracers.push_back(compiled.wrapper);
  return compiled;
}

std::optional<Value> Solver::callTracer(Role role, StringRef path, const Call &call) {
  const Value &function = call.value(0, "fun");
  const bool tracesAll = role == Role::Vectorise && call.name.empty() && call.arguments.size() == 1;
  if (role == Role::Transform || role == Role::Vectorise || role == Role::Compile) {
    if (!call.find(0, "fun"))
      return wrap(Value::library(path), call.arguments, *call.node);
    if (role != Role::Compile && !tracesAll)
      return function;
    // That framework's own analysis looks inside. To this one it gives data on the host.
    if (isForeign(path))
      return Value{Type::Array, Place::Host};
    if (function.is(Type::Model))
      return function;
    SmallVector<Argument, 4> options(call.withoutFirst().arguments);
    options.push_back({"by", call.node, Value::library(path)});
    // Equinox leaves all but the arrays as they are.
    if (call.name.starts_with("filter_") || path.contains(".filter_"))
      options.insert(options.begin(), {"filtered", call.node});
    if (role == Role::Compile)
      noteFreshFunction(call, *call.find(0, "fun"));
    const bool needsXla = framework == Framework::TensorFlow &&
                          (call.value(-1, "jit_compile").constant == 1 ||
                           call.value(-1, "experimental_compile").constant == 1);
    return traced(needsXla ? enclosed(function, {Region::Whole, call.node}) : function, options,
                  *call.node);
  }
  if ((role != Role::TraceOperands && role != Role::MapTree) || isForeign(path))
    return std::nullopt;
  if (role == Role::TraceOperands) {
    for (const Argument &argument : call.arguments)
      if (argument.value.is(Type::Function))
        noteFreshFunction(call, argument);
    for (const Argument &argument : call.arguments)
      for (const Value &each :
           argument.value.is(Type::Container) ? argument.value.items : argument.value)
        if (each.is(Type::Function))
          trace(each, {call.node}, {each, {}, call.node}, true);
    return Value::maybeTensor(Place::Device);
  }
  Call leaves = call.withoutFirst();
  for (Argument &leaf : leaves.arguments)
    leaf.value = leaf.value.is(Type::Container) ? store.itemOf(leaf.value) : leaf.value;
  const Value leaf = callValue(function, leaves);
  return leaf.mayBeTensor() ? Value::maybeTensor(leaf.place) : Value::unknown();
}

Value Solver::callWrapper(const Wrapper &wrapper, Call call) {
  if (wrapper.tracer) {
    activity.showsFramework = true;
    activity.runsModel |= !among<"whole-runs">(call.name);
    activity.endsStep |=
        !wrapper.options.empty() && isUnder(wrapper.options.back().value.path, "torch_xla");
    for (const Argument &argument : call.arguments)
      noteArrival(argument.value);
    const Value result = trace(wrapper.inner, std::move(call), wrapper, false);
    if (isTorch())
      return result;
    return store.mapLeaves(result, [](const Value &leaf) {
      return leaf.is(Type::Tensor) ? Value{.type = Type::Tensor,
                                           .place = Place::Device,
                                           .element = leaf.element,
                                           .rank = leaf.rank}
                                   : Value::maybeTensor(Place::Device);
    });
  }
  auto *place = call.arguments.begin();
  for (const Argument &given : wrapper.given)
    if (given.keyword.empty())
      place = call.arguments.insert(place, given) + 1;
  for (const Argument &given : wrapper.given)
    if (!given.keyword.empty())
      call.arguments.push_back(given);
  if (!mayFollow(*call.node))
    return Value::unknown();
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  return callValue(wrapper.inner, call);
}

Value Solver::trace(const Value &function, Call call, const Wrapper &how, bool inventsArguments) {
  // The parameters that `partial` has left.
  const Value *inner = &function;
  size_t taken = 0;
  SmallVector<StringRef> named;
  for (; inner->wrapper; inner = &inner->wrapper->inner)
    for (const Argument &given : inner->wrapper->given) {
      taken += given.keyword.empty() ? 1 : 0;
      named.push_back(given.keyword);
    }
  if (!inner->is(Type::Function) || !mayFollow(*call.node) ||
      (inventsArguments && !how.options.empty() && round.traced.contains(inner->scope)))
    return Value::unknown();
  const ArrayRef<Node> all = inner->scope->parameters();
  const ArrayRef<Node> parameters =
      all.drop_front(std::min(all.size(), taken + (inner->isBound ? 1 : 0)));
  for (const Node &parameter : inventsArguments ? parameters : ArrayRef<Node>()) {
    if (!parameter.word().empty() || parameter[1].exists() ||
        llvm::is_contained(named, parameter[0].word()))
      break;
    const bool isSelf = parameter[0].word() == "self" && inner->scope->owner();
    call.arguments.push_back(
        {"", call.node, isSelf ? instanceOf(*inner->scope->owner()) : Value::unknown()});
  }
  if (inventsArguments)
    call.arguments.push_back({"**", call.node, {Type::Text}});
  const bool isFiltered = !how.options.empty() && how.options.front().keyword == "filtered";
  for (auto [index, argument] : llvm::enumerate(call.arguments)) {
    const auto *parameter = llvm::find_if(
        parameters, [&](const Node &each) { return each[0].word() == argument.keyword; });
    const size_t position = argument.keyword.empty() ? index : parameter - parameters.begin();
    const bool isConstant = isStatic(
        how.options, position, position < parameters.size() ? parameters[position][0].word() : "");
    const bool hasSignature = llvm::any_of(how.options, [](const Argument &each) {
      return isOneOf(each.keyword, {"input_signature", "**"});
    });
    if (!how.options.empty() && !hasSignature && (isConstant || framework == Framework::TensorFlow))
      noteStaticArgument(*call.node, argument);
    if (isConstant)
      argument.value =
          argument.value.is(Type::Number) ? Value::ofNumber() : Value{Type::Unknown, Place::Host};
    else
      argument.value = store.mapLeaves(argument.value, [&](const Value &leaf) {
        if (framework != Framework::Jax || isFiltered)
          return leaf.is(Type::Unknown) ? Value::maybeTensor(Place::Unknown) : leaf;
        return leaf.is(Type::Unknown, Type::Number, Type::Array, Type::MaybeTensor, Type::Tensor)
                   ? Value::tensor(Place::Device,
                                   leaf.element == Element::Bool ? Element::Bool : Element::Unknown)
                   : leaf;
      });
  }
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  const llvm::SaveAndRestore hot(context.pace);
  if (!context.pace.isTraced) {
    context.pace = {.frequency = Frequency::PerStep,
                    .cause = inner->scope->node,
                    .depth = static_cast<unsigned>(sites.size() + 1),
                    .isTraced = !isTorch(),
                    .isInModel = true};
    if (isNamedIn(record.options.removedRoots, *inner->scope))
      return Value::unknown();
    noteRoot(*inner->scope->node, "a function that is compiled");
  }
  const Activity before = activity;
  const Value result = callValue(function, call);
  if (!isTorch()) {
    const bool trains = activity.trains();
    activity = before;
    activity.runsModel |= trains && !inventsArguments && !among<"whole-runs">(inner->scope->name());
  }
  return result;
}

} // namespace tidy::source
