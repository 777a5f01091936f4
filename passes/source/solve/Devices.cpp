// The places where code names a GPU.
#include "passes/source/library/Libraries.h"
#include "passes/source/solve/Analysis.h"

#include "llvm/Support/Path.h"

namespace tidy::source {
namespace {

/// The string, with what completes it, chooses it or makes a device of it.
const Node &wholeOf(const Unit &unit, const Node &text) {
  const Node *whole = &text;
  for (;; whole = &whole->up()) {
    const Node &user = whole->up();
    if (user.is(Kind::Attribute) && user.up().calleeName() == "format")
      whole = &user;
    else if (!(user.is(Kind::Binary) && isOneOf(user.word(), {"%", "+"}) && &user[0] == whole) &&
             !(user.is(Kind::Conditional) && &user[0] != whole) && !user.is(Kind::Convert) &&
             !(user.is(Kind::Call) && &user[1] == whole && unit.pathOf(user[0]) == "torch.device"))
      return *whole;
  }
}

bool isDeclaredDevice(const Node &node) {
  return node.declared == Declared::Device || node.declared == Declared::DeviceKind;
}

/// Such code follows a choice that was made elsewhere. In C++ a plain string is only a setting.
bool asksWhereTensorsAre(const Unit &unit, const Node &condition) {
  return findWithin(condition, [&](const Node &part) {
    if (!part.is(Kind::String))
      return part.word() == "is_cuda";
    return unit.language == Language::Cxx
               ? isDeclaredDevice(part) && part.word() == "cuda"
               : among<"gpus">(part.word()) || part.word().contains("cpu");
  });
}

/// Whether a device is stored or returned, or is one of two.
bool isChosen(const Node &whole) {
  return whole.is(Kind::Conditional) || whole.up().is(Kind::Assign, Kind::Return);
}

bool testsAvailability(const Unit &unit, const Node &condition, int depth = 3) {
  return findWithin(condition, [&](const Node &part) {
    const Variable *variable = unit.variableOf(part);
    return (part.is(Kind::Library) && isUnder(part.word(), "torch.cuda")) ||
           (variable && variable->first && depth > 0 && variable->first->up().has(Declares) &&
            testsAvailability(unit, variable->first->up()[1], depth - 1));
  });
}

const Node *deviceTestAround(const Unit &unit, const Node &node, const Node &whole) {
  auto isTest = [&](const Node &branch) {
    if (!branch.is(Kind::If, Kind::Conditional) || branch[0].contains(node))
      return false;
    if (unit.language == Language::Python)
      return namesAny(branch[0], among<"device-tests">);
    return isChosen(whole) || testsAvailability(unit, branch[0]) ||
           asksWhereTensorsAre(unit, branch[0]);
  };
  if (const Node *guard = findAround(node, isTest); guard || !whole.up().is(Kind::Return))
    return guard;
  return findWithin(*unit.around(node).node, [&](const Node &branch) {
    return branch.is(Kind::If) && testsAvailability(unit, branch[0]);
  });
}

/// As a test under `skipif(not torch.cuda.is_available())` is, or its list of devices.
bool isOnlyForGpu(const Unit &unit, const Node &node) {
  for (const Scope *scope = &unit.around(node); scope; scope = scope->parent)
    for (const Node &decorator : scope->decorators())
      if (namesAny(decorator, among<"gpus">) &&
          (scope->isTest() || namesAny(decorator, [](StringRef name) {
             return name.contains("skip") || name.contains("require");
           })))
        return true;
  return false;
}

/// Whether a device is chosen only to load a checkpoint onto, for which the CPU does as well.
bool isOnlyForLoading(const Unit &unit, const Node &whole) {
  auto loads = [](const Node &use) { return use.up().word() == "map_location"; };
  const Variable *holder = whole.up().is(Kind::Assign) ? unit.variableOf(whole.up()[0]) : nullptr;
  auto isUse = [&](const Node &node) { return unit.variableOf(node) == holder && !isTarget(node); };
  return loads(whole) ||
         (holder && holder->first && findWithin(*unit.scopeOf(*holder).node, isUse) &&
          !findWithin(*unit.scopeOf(*holder).node,
                      [&](const Node &node) { return isUse(node) && !loads(node); }));
}

/// Whether a string is used as a device, or kept under a name that says so.
bool standsForDevice(const Unit &unit, const Node &whole) {
  const Node &user = userOf(whole);
  const StringRef keyword = whole.up().is(Kind::Keyword) ? whole.up().word() : "";
  if (unit.language == Language::Cxx)
    return user.is(Kind::Call)
               ? user[0].word() == "torch.TensorOptions" ||
                     (isDeclaredDevice(whole) &&
                      (user[0].word() != "std.generic" || user.declared == Declared::Model ||
                       user[0].text() == "load_from"))
               : isDeclaredDevice(whole) && !user.is(Kind::Compare, Kind::Statement);
  if (whole.is(Kind::Call) && unit.pathOf(whole[0]) == "torch.device")
    return true;
  if (user.is(Kind::Assign))
    return among<"device-variables">(user[0].word());
  if (!keyword.empty())
    return isOneOf(keyword, {"device", "map_location", "device_map"}) &&
           !user.calleeName().contains("autocast") && user.calleeName() != "GradScaler" &&
           !isUnder(unit.pathOf(user[0]), "torch.cuda");
  return user.is(Kind::Call) && &user[1] == &whole &&
         (user.calleeName() == "to" || unit.pathOf(user[0]) == "torch.set_default_device");
}

bool namesGpu(const Unit &unit, const Node &node) {
  if (node.is(Kind::String))
    return (isOneOf(node.word(), {"gpu", "cuda"}) && setsPlatform(node)) ||
           ((node.word() == "cuda" || node.word().starts_with("cuda:")) &&
            (standsForDevice(unit, wholeOf(unit, node)) ||
             unit.pathOf(node.up()[0]) == "torch.device") &&
            !(unit.language == Language::Cxx && !standsForDevice(unit, wholeOf(unit, node))));
  // A type that is converted to, or kept for that; not one that is tested for.
  if (node.is(Kind::Attribute))
    return node.word().ends_with("Tensor") && isUnder(unit.pathOf(node), "torch.cuda") &&
           (node.up().is(Kind::Assign, Kind::Conditional) ||
            (&node.up()[1] == &node &&
             isOneOf(node.up().calleeName(), {"type", "set_default_tensor_type"})));
  const StringRef name = node.calleeName();
  if (name == "cuda")
    return node[0].is(Kind::Attribute) && !node[0].has(Resolved) &&
           node[0][0].calleeName() != "super" && unit.around(node).name() != "cuda";
  if (!name.contains("device") && !name.ends_with("Tensor"))
    return false;
  const std::string path = unit.pathOf(node[0]);
  if (const Node &kind = node.argument(0, "backend"); kind.is(Kind::String))
    return (isOneOf(path, {"jax.devices", "jax.local_devices"}) &&
            isOneOf(kind.word(), {"gpu", "cuda"})) ||
           (path == "tensorflow.device" && kind.word().contains_insensitive("gpu"));
  return isUnder(path, "torch.cuda") &&
         (name.ends_with("Tensor") || isOneOf(name, {"set_device", "current_device"}));
}

} // namespace

bool setsPlatform(const Node &text) {
  const Node &user = text.up();
  return (user.is(Kind::Keyword) && user.word() == "accelerator" &&
          isOneOf(user.up().calleeName(), {"Trainer", "Fabric"})) ||
         (user.calleeName() == "update" &&
          isOneOf(user[1].word(), {"jax_platform_name", "jax_platforms"}));
}

bool Analysis::isUnderDeviceTest(const Node &node) const {
  return deviceTestAround(unit, node, node) || isOnlyForGpu(unit, node);
}

bool Analysis::movesToDevice(const Node &code) const {
  return findWithin(code, [&](const Node &node) {
    if (node.calleeName() != "to")
      return node.calleeName() == "cuda";
    const Node &device = node.argument(0, "device");
    return namesAny(device, among<"devices">) && guessOf(device).place != Place::Host;
  });
}

std::vector<DeviceLiteral> Analysis::deviceLiterals() const {
  std::vector<DeviceLiteral> literals;
  const bool knowsXla = unit.imports("torch_xla");
  // A test that falls back on the CPU stands in no port's way.
  const bool isAmongTests =
      isOneOf(llvm::sys::path::filename(llvm::sys::path::parent_path(module.interface.path)),
              {"test", "tests"});
  auto namesXla = [](const Node &code) {
    return namesAny(code, [](StringRef word) { return word.contains_insensitive("xla"); });
  };
  forEachWithin(unit.root(), [&](const Node &node) {
    if (!node.is(Kind::String, Kind::Attribute, Kind::Call) || !namesGpu(unit, node))
      return;
    const Node &whole = node.is(Kind::String) ? wholeOf(unit, node) : node;
    const Node *guard = deviceTestAround(unit, node, whole);
    // A file that knows of XLA and still asks for a GPU has a path for each.
    if ((guard && (asksWhereTensorsAre(unit, (*guard)[0]) || knowsXla || namesXla(*guard))) ||
        ((knowsXla || (guard && isCxx())) &&
         findWithin(*unit.around(node).node, [](const Node &other) {
           return other.is(Kind::String) && other.word() == "xla";
         })))
      return;
    if (!isOnlyForGpu(unit, node) && !(guard && (isAmongTests || isOnlyForLoading(unit, whole))) &&
        !findAround(node,
                    [](const Node &above) { return above.is(Kind::Parameter, Kind::Compare); }))
      literals.push_back({&node, &whole, guard});
  });
  return literals;
}

} // namespace tidy::source
