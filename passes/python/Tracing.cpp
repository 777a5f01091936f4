// JAX and TensorFlow, and the functions that they and `torch.compile` trace.

#include "passes/python/Frameworks.h"
#include "passes/python/Interpreter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tidy::python {
namespace {

/// Whatever reads a wrapper recurses through those within it.
constexpr unsigned maxWrappers = 1000;

bool compilesFunction(StringRef path) {
  return isOneOf(path, {"jax.jit", "jax.pmap", "jax.experimental.pjit.pjit", "jax.shard_map",
                        "jax.experimental.shard_map.shard_map", "flax.nnx.jit",
                        "tensorflow.function", "torch.compile", "torch_xla.compile"});
}

/// These call the function with the arguments that they get.
bool passesArgumentsOn(StringRef path) {
  return isOneOf(path, {"jax.grad", "jax.value_and_grad", "jax.vmap", "jax.checkpoint", "jax.remat",
                        "jax.jacfwd", "jax.jacrev", "jax.hessian", "flax.nnx.value_and_grad",
                        "flax.nnx.grad", "torch.vmap", "torch.func.vmap"});
}

bool tracesItsOperands(StringRef path) {
  return path.consume_front("jax.lax.") && isOneOf(path, {"scan", "cond", "switch", "while_loop",
                                                          "fori_loop", "map", "associative_scan"});
}

/// Whether `static_argnums` or the like names this parameter, or may.
bool isStatic(llvm::ArrayRef<Argument> options, int position, StringRef name) {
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

/// What it asks of an array is known while tracing.
bool asksOnlyForMetadata(StringRef name) {
  return isOneOf(name, {"ndim",
                        "shape",
                        "size",
                        "dtype",
                        "issubdtype",
                        "finfo",
                        "iinfo",
                        "result_type",
                        "isscalar",
                        "can_cast",
                        "promote_types",
                        "broadcast_shapes",
                        "iscomplexobj",
                        "isdtype",
                        "axis_size",
                        "is_tensor",
                        "executing_eagerly",
                        "rank",
                        "get_static_value",
                        "canonicalize_dtype",
                        "dtype_like"});
}

bool computesArrays(StringRef path) {
  const StringRef space = path.rsplit('.').first;
  if (path.starts_with("tensorflow."))
    return isOneOf(space, {"tensorflow", "tensorflow.math", "tensorflow.nn", "tensorflow.linalg",
                           "tensorflow.random"});
  return isUnder(space, "jax.numpy") || isUnder(space, "jax.scipy") ||
         isOneOf(space, {"jax.lax", "jax.nn", "jax.random", "jax.ops"}) ||
         (isUnder(space, "optax") && hasPart(path, {"entropy", "loss", "global_norm"}) &&
          !path.contains("clip"));
}

} // namespace

Value Interpreter::wrap(const Value &function, llvm::ArrayRef<Argument> given, const Node &at) {
  return functionOf({function, given.copy(store.memory)}, at);
}

Value Interpreter::functionOf(const Wrapper &wrapper, const Node &at) {
  unsigned count = 0;
  for (const Wrapper *inner = &wrapper; inner; inner = inner->inner.wrapper)
    ++count;
  if (count <= maxWrappers)
    return {.type = Type::Function, .wrapper = new (store.memory) Wrapper(wrapper)};
  noteGap(Gap::CallDepth, at);
  return Value::unknown();
}

std::optional<Value> Interpreter::callTracer(StringRef path, const Call &call) {
  const Value &function = call.value(0, "fun");
  // As bare decorators, these leave no argument concrete.
  const bool tracesAll = call.name.empty() && call.arguments.size() == 1 &&
                         isOneOf(path, {"jax.vmap", "jax.checkpoint", "jax.remat"});
  if (passesArgumentsOn(path) && !tracesAll)
    return call.find(0) ? function
                        : wrap({.type = Type::Library, .path = path}, call.arguments, *call.node);
  if (compilesFunction(path) || tracesAll) {
    if (!call.find(0, "fun"))
      return wrap({.type = Type::Library, .path = path}, call.arguments, *call.node);
    // That framework's own analysis looks inside. To this one it gives data on the host.
    if (isForeign(path))
      return Value{Type::Array, Place::Host};
    if (function.is(Type::Model))
      return function;
    llvm::SmallVector<Argument, 4> options(call.withoutFirst().arguments);
    options.push_back({"by", call.node, {.type = Type::Library, .path = path}});
    const Value compiled = functionOf(
        {function, {}, call.node, llvm::ArrayRef(options).copy(store.memory)}, *call.node);
    if (!context.isTrial && compiled.wrapper && mayFollow(*call.node))
      tracers.push_back(compiled.wrapper);
    return compiled;
  }
  if (isForeign(path))
    return std::nullopt;
  if (tracesItsOperands(path)) {
    for (const Argument &argument : call.arguments)
      for (const Value &each :
           argument.value.is(Type::Container) ? argument.value.items : argument.value)
        if (each.is(Type::Function))
          trace(each, {call.node}, {each, {}, call.node}, true);
    return Value::maybeTensor(Place::Device);
  }
  if (isOneOf(path, {"jax.tree.map", "jax.tree_map", "jax.tree_util.tree_map",
                     "tensorflow.nest.map_structure"})) {
    Call leaves = call.withoutFirst();
    for (Argument &leaf : leaves.arguments)
      leaf.value = leaf.value.is(Type::Container) ? store.itemOf(leaf.value) : leaf.value;
    const Value leaf = callValue(function, leaves);
    return leaf.mayBeTensor() ? Value::maybeTensor(leaf.place) : Value::unknown();
  }
  return std::nullopt;
}

Value Interpreter::callWrapper(const Wrapper &wrapper, Call call) {
  if (wrapper.tracer) {
    work.showsFramework = true;
    // One call that runs a whole epoch is no step.
    work.runsModel |= !hasPart(call.name, {"epoch", "init"});
    work.endsStep |=
        !wrapper.options.empty() && isUnder(wrapper.options.back().value.path, "torch_xla");
    for (const Argument &argument : call.arguments)
      noteUpload(argument.value);
    const Value result = trace(wrapper.inner, std::move(call), wrapper, false);
    if (framework == Framework::Torch)
      return result;
    return store.mapLeaves(result, [](const Value &leaf) {
      return leaf.is(Type::Tensor) ? Value{.type = Type::Tensor,
                                           .place = Place::Device,
                                           .element = leaf.element,
                                           .isScalar = leaf.isScalar}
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
  return callValue(wrapper.inner, std::move(call));
}

Value Interpreter::trace(const Value &function, Call call, const Wrapper &how,
                         bool inventsArguments) {
  // The parameters that `partial` has left.
  const Value *inner = &function;
  size_t taken = 0;
  llvm::SmallVector<StringRef> named;
  for (; inner->wrapper; inner = &inner->wrapper->inner)
    for (const Argument &given : inner->wrapper->given) {
      taken += given.keyword.empty() ? 1 : 0;
      named.push_back(given.keyword);
    }
  if (!inner->is(Type::Function) || !mayFollow(*call.node))
    return Value::unknown();
  if (inventsArguments && !how.options.empty() && traced.contains(inner->scope))
    return Value::unknown();
  const llvm::ArrayRef<const Node *> all = inner->scope->parameters();
  const auto parameters = all.drop_front(std::min(all.size(), taken + (inner->isBound ? 1 : 0)));
  if (inventsArguments)
    for (const Node *parameter : parameters) {
      const Node &name = (*parameter)[0];
      if (!name.is(Kind::Name) || (*parameter)[2].exists() || llvm::is_contained(named, name.word))
        break;
      const bool isSelf = name.word == "self" && inner->scope->owner();
      call.arguments.push_back(
          {"", parameter, isSelf ? instanceOf(*inner->scope->owner()) : Value::unknown()});
    }

  for (auto [index, argument] : llvm::enumerate(call.arguments)) {
    const auto *parameter = llvm::find_if(
        parameters, [&](const Node *each) { return (*each)[0].word == argument.keyword; });
    const size_t position = argument.keyword.empty() ? index : parameter - parameters.begin();
    if (isStatic(how.options, position,
                 position < parameters.size() ? (*parameters[position])[0].word : ""))
      argument.value =
          argument.value.is(Type::Number) ? Value::ofNumber() : Value{Type::Unknown, Place::Host};
    else
      argument.value = store.mapLeaves(argument.value, [&](const Value &leaf) {
        if (framework != Framework::Jax)
          return leaf.is(Type::Unknown) ? Value::maybeTensor(Place::Unknown) : leaf;
        return leaf.is(Type::Unknown, Type::Number, Type::Array, Type::MaybeTensor, Type::Tensor)
                   ? Value::tensor(Place::Device,
                                   leaf.element == Element::Bool ? Element::Bool : Element::Unknown)
                   : leaf;
      });
  }
  const llvm::SaveAndRestore deeper(depth, depth + 1);
  const llvm::SaveAndRestore hot(context.heat);
  if (!context.heat.isTraced)
    context.heat = {.level = Heat::Step,
                    .cause = inner->scope->node,
                    .isTraced = framework != Framework::Torch,
                    .isInModel = true};
  const Work before = work;
  const Value result = callValue(function, std::move(call));
  if (framework != Framework::Torch) {
    const bool trains = work.update || work.findsGradients;
    work = before;
    work.runsModel |= trains && !inventsArguments && !hasPart(inner->scope->node->word, {"epoch"});
  }
  return result;
}

void Interpreter::noteKerasObject(const Node &call, StringRef name) {
  if (framework != Framework::TensorFlow || context.isTrial)
    return;
  KerasObject &object = kerasObjects.try_emplace(&call, KerasObject{name, root}).first->second;
  object.isInStrategy |= context.isInStrategy;
}

Value Interpreter::callArrayLibrary(StringRef path, const Call &call) {
  const bool isJax = !isUnder(path, "tensorflow") && !path.contains("keras");
  if (framework != (isJax ? Framework::Jax : Framework::TensorFlow))
    return {Type::Array, Place::Host};
  if (call.name == "TPUStrategy")
    rootsWithStrategy.insert(root);
  if (path.contains("keras") && path.contains(".optimizers.") && llvm::isUpper(call.name.front()) &&
      !path.contains("schedules")) {
    noteKerasObject(*call.node, call.name);
    return {.type = Type::Optimizer, .maker = call.node};
  }
  if (path.contains("keras") &&
      (isOneOf(call.name, {"Sequential", "Model", "load_model"}) ||
       (path.contains(".applications.") && llvm::isUpper(call.name.front())))) {
    noteKerasObject(*call.node, call.name);
    return {.type = Type::Model, .path = "keras", .maker = call.node};
  }
  if (path == "jax.device_get")
    return {.type = Type::Array,
            .place = Place::Host,
            .number = call.find(0) && call.value(0).holdsDeviceTensor()
                          ? read(Event::Copy, *call.node,
                                 {"", &call.operand(0), Value::tensor(Place::Device)}, call.name)
                          : Origin()};
  if (isOneOf(path, {"jax.device_put", "jax.block_until_ready"})) {
    noteUpload(call.value(0));
    return Value::maybeTensor(Place::Device);
  }
  const auto &dataShapes = (isJax ? jaxFacts() : tensorFlowFacts()).dataShapes;
  const auto rule = dataShapes.find(path);
  // `psum(1, axis)` is the number of devices.
  if (rule == dataShapes.end() &&
      (!computesArrays(path) || asksOnlyForMetadata(call.name) ||
       llvm::isUpper(call.name.front()) || (call.name == "psum" && call.value(0).is(Type::Number))))
    return asksOnlyForMetadata(call.name) ? Value::unknown() : callUnknown(call);

  work.showsFramework = true;
  StringRef name = call.name;
  name.consume_front("reduce_");
  Value result = resultOf({call.node, name, call.arguments}, name);
  if (isOneOf(name, {"cast", "asarray", "array"}))
    result.isIndicator = call.value(0).element == Element::Bool;
  if (rule != dataShapes.end())
    noteDataShape(call, rule->second, result);
  // These take their sizes where torch's do.
  if (isOneOf(name, {"zeros", "ones", "full", "arange", "eye", "reshape"}) &&
      path.starts_with("jax.numpy"))
    noteSizes(call, name, result);
  if (isOneOf(name, {"concatenate", "concat"}))
    noteJoin(call, result);
  noteUpload(call.value(0));
  return inParts(name, result);
}

std::optional<Value> Interpreter::callTensorFlowMethod(const Call &call) {
  if (framework != Framework::TensorFlow)
    return std::nullopt;
  if (isOneOf(call.name, {"run", "experimental_run_v2"}) &&
      call.value(1, "fn").is(Type::Function)) {
    Call inner{call.node};
    for (const Value &item : call.value(2, "args").items)
      inner.arguments.push_back({"", call.node, item});
    work.runsModel = work.showsFramework = true;
    trace(call.value(1, "fn"), std::move(inner), {{}, {}, call.node}, false);
    return Value::maybeTensor(Place::Device);
  }
  if (isOneOf(call.name, {"compile", "fit", "apply_gradients"}))
    if (auto *found = kerasObjects.find(call.value(0).maker); found != kerasObjects.end())
      found->second.isTrained = true;
  if (call.name == "result" ||
      (call.name == "reduce" && hasPart(call.operand(0).text, {"strategy"})))
    return Value::tensor(Place::Device);
  return std::nullopt;
}

void Interpreter::finishStrategies() {
  const bool hasModelInside =
      llvm::any_of(kerasObjects, [](const auto &entry) { return entry.second.isInStrategy; });
  const bool isGlobal = rootsWithStrategy.contains(&scopes.module());
  for (const auto &[call, object] : kerasObjects) {
    // Another file may call a function from within the scope, and a copy for export belongs
    // outside.
    const bool knowsCaller =
        rootsWithStrategy.contains(object.root) || (isGlobal && object.isTrained);
    if (!object.isInStrategy && knowsCaller && (object.isTrained || !hasModelInside))
      program.events.push_back({.what = Event::OutsideStrategy, .node = call, .name = object.name});
  }
}

} // namespace tidy::python
