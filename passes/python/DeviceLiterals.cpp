#include "passes/python/DeviceLiterals.h"

namespace tidy::python {
namespace {

const Node &conditionOver(const Node &choice) { return choice[choice.is(Kind::If) ? 0 : 1]; }

const Node *deviceTestAround(const Node &node) {
  return findAround(node, [&](const Node &above) {
    return above.is(Kind::If, Kind::Conditional) && !conditionOver(above).contains(node) &&
           hasPart(conditionOver(above).text,
                   {"cuda", "gpu", "device", "cpu", "nccl", "xla", "tpu"});
  });
}

/// As a test under `skipif(not torch.cuda.is_available())` is.
bool isOnlyForGpu(const Program &program, const Node &node) {
  return llvm::any_of(program.scopes.around(node).decorators(), [](const Node *decorator) {
    return hasPart(decorator->text, {"skip", "require"}) &&
           hasPart(decorator->text, {"cuda", "gpu"});
  });
}

/// Such code follows a choice that was made elsewhere.
bool asksWhereTensorsAre(const Node &condition) {
  return findWithin(condition, [](const Node &part) {
    return part.word == "is_cuda" ||
           (part.is(Kind::String) && hasPart(part.word, {"cuda", "cpu", "gpu"}));
  });
}

/// Whether a string is used as a device, or kept under a name that says so.
bool standsForDevice(const Program &program, const Node &text) {
  const Node *value = &wholeTextOf(text);
  while (value->up().is(Kind::Conditional) && &value->up()[1] != value)
    value = value->parent;
  const Node &user = value->up();
  if (user.is(Kind::Assign))
    return user[0].word.equals_insensitive("device") ||
           user[0].word.ends_with_insensitive("_device");
  if (user.is(Kind::Keyword))
    return isOneOf(user.word, {"device", "map_location", "device_map"}) &&
           !hasPart(user.up().calleeName(), {"autocast", "GradScaler"}) &&
           !isUnder(program.pathOf(user.up()[0]), "torch.cuda");
  return &user[1] == value && user.is(Kind::Call) &&
         (user.calleeName() == "to" ||
          isOneOf(program.pathOf(user[0]), {"torch.device", "torch.set_default_device"}));
}

bool namesGpu(const Program &program, const Node &node) {
  if (node.is(Kind::String))
    return (isOneOf(node.word, {"gpu", "cuda"}) && setsPlatform(node)) ||
           (program.framework == Framework::Torch &&
            (node.word == "cuda" || node.word.starts_with("cuda:")) &&
            standsForDevice(program, node));
  // A type that is converted to, or kept for that; not one that is tested for.
  if (node.is(Kind::Attribute))
    return node.word.ends_with("Tensor") && isUnder(program.pathOf(node), "torch.cuda") &&
           (node.up().is(Kind::Assign, Kind::Conditional) ||
            (&node.up()[1] == &node &&
             isOneOf(node.up().calleeName(), {"type", "set_default_tensor_type"})));
  const StringRef name = node.calleeName();
  if (name.empty())
    return false;
  if (name == "cuda")
    return node[0].is(Kind::Attribute) && node[0][0].calleeName() != "super" &&
           program.scopes.around(node).node->word != "cuda";
  if (!name.contains("device") && !name.ends_with("Tensor"))
    return false;
  const std::string path = program.pathOf(node[0]);
  if (const Node &kind = node.argument(0, "backend"); kind.is(Kind::String))
    return (isOneOf(path, {"jax.devices", "jax.local_devices"}) &&
            isOneOf(kind.word, {"gpu", "cuda"})) ||
           (path == "tensorflow.device" && kind.word.contains_insensitive("gpu"));
  return isUnder(path, "torch.cuda") &&
         (name.ends_with("Tensor") || isOneOf(name, {"set_device", "current_device"}));
}

/// In a program with several frameworks, each judges the devices that are named to it.
bool isOwnDevice(const Program &program, const Node &literal) {
  const bool isJaxOption = literal.is(Kind::String) && literal.up().calleeName() == "update";
  Framework owner = isJaxOption ? Framework::Jax : frameworkOf(program.pathOf(literal[0]));
  if (owner == Framework::None)
    owner = Framework::Torch;
  return program.use.has(owner) ? owner == program.framework : program.isMain();
}

} // namespace

bool setsPlatform(const Node &text) {
  const Node &user = text.up();
  return (user.is(Kind::Keyword) && user.word == "accelerator" &&
          isOneOf(user.up().calleeName(), {"Trainer", "Fabric"})) ||
         (user.calleeName() == "update" &&
          isOneOf(user[1].word, {"jax_platform_name", "jax_platforms"}));
}

const Node &wholeTextOf(const Node &text) {
  const Node *whole = &text;
  if (const Node &user = text.up();
      user.is(Kind::Binary) && isOneOf(user.word, {"%", "+"}) && &user[0] == &text)
    whole = &user;
  else if (user.is(Kind::Attribute) && user.up().calleeName() == "format")
    whole = &user.up();
  return *whole;
}

bool isUnderDeviceTest(const Program &program, const Node &node) {
  return deviceTestAround(node) || isOnlyForGpu(program, node);
}

std::vector<DeviceLiteral> findDeviceLiterals(const Program &program) {
  std::vector<DeviceLiteral> literals;
  for (const Node *node : program.tree.nodes) {
    if (!node->is(Kind::String, Kind::Attribute, Kind::Call) || !namesGpu(program, *node) ||
        !isOwnDevice(program, *node))
      continue;
    const Node *guard = deviceTestAround(*node);
    // A file that knows of XLA and still asks for a GPU has a path for each.
    if (guard &&
        (asksWhereTensorsAre(conditionOver(*guard)) || program.scopes.imports("torch_xla") ||
         program.framework != Framework::Torch || hasPart(guard->text, {"xla"})))
      continue;
    if (program.scopes.imports("torch_xla") &&
        findWithin(*program.scopes.around(*node).node,
                   [](const Node &other) { return other.is(Kind::String) && other.word == "xla"; }))
      continue;
    if (!isOnlyForGpu(program, *node) && !findAround(*node, [](const Node &above) {
          return above.is(Kind::Parameter, Kind::Compare);
        }))
      literals.push_back({node, guard});
  }
  return literals;
}

} // namespace tidy::python
