// The places where code names a GPU.
#include "passes/source/library/Libraries.h"
#include "passes/source/solve/Analysis.h"

#include "llvm/Support/Path.h"

namespace tidy::source {
namespace {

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

/// The strings that a move must look at too: one that is kept or handed on under any name, and the
/// device of another backend.
bool mayNameOtherDevice(const Unit &unit, const Node &node, StringRef wanted) {
  if (!node.is(Kind::String))
    return false;
  if (node.word().starts_with("torch.cuda.") && node.word().ends_with("Tensor"))
    return true;
  const auto [kind, index] = node.word().split(':');
  if (kind == wanted || !isOneOf(kind, {"cuda", "neuron", "tpu", "xla"}) ||
      index.starts_with("nccl") || index.contains(' '))
    return false;
  const Node &whole = wholeOf(unit, node);
  const Node &user = userOf(whole);
  if (kind != "cuda")
    return standsForDevice(unit, whole);
  if (user.calleeName().contains("autocast") || user.calleeName().ends_with("GradScaler") ||
      (user.is(Kind::Pair) && &user[0] == &whole))
    return false;
  if (among<"device-variables">(nameGivenTo(whole)) || user.is(Kind::Return))
    return true;
  if (user.is(Kind::Call) && &whole.up() == &user)
    return !among<"text-takers">(user.calleeName());
  return (node.word() != kind || whole.is(Kind::Conditional)) &&
         user.is(Kind::Assign, Kind::Pair, Kind::Call, Kind::Parameter);
}

/// Whether a device or a moved tensor is only stored, in a branch with no other way to compute.
bool onlyPlaces(const Node &whole) {
  const Node *value = &whole;
  while (value->up().is(Kind::Conditional, Kind::Tuple))
    value = &value->up();
  return value->up().is(Kind::Assign, Kind::Return, Kind::Statement) ||
         (userOf(*value).calleeName() == "to" && onlyPlaces(userOf(*value)));
}

} // namespace

bool Analysis::isUnderDeviceTest(const Node &node) const {
  return deviceTestAround(unit, node, node) || isOnlyForGpu(unit, node);
}

const CudaTests &Analysis::cudaTests() const {
  return knownTests ? *knownTests : knownTests.emplace(unit);
}

bool Analysis::isKeptToCuda(const Node &node) const {
  return !cudaTests().guarding(node).empty() || isOnlyForGpu(unit, node);
}

bool Analysis::isInTest(const Node &node) const {
  return isOneOf(llvm::sys::path::filename(llvm::sys::path::parent_path(module.interface.path)),
                 {"test", "tests"}) ||
         unit.holdsTests || isOnlyForGpu(unit, node);
}

bool Analysis::isUnderAcceleratorTest(const Node &node) const {
  return isKeptToCuda(node) || findAround(node, [&](const Node &branch) {
           const Node &condition = branch[0];
           return branch.is(Kind::If, Kind::Conditional) && branch[1].contains(node) &&
                  findWithin(condition,
                             [&](const Node &part) {
                               return unit.pathOf(part) == "torch.accelerator.is_available" ||
                                      (part.is(Kind::Name, Kind::Attribute) &&
                                       part.word().contains("cuda")) ||
                                      (part.word() == "cpu" &&
                                       isOneOf(part.up().word(), {"!=", "not in"}));
                             }) &&
                  !condition.is(Kind::Not) && condition.word() != "or";
         });
}

const Node *Analysis::rankTestAround(const Node &node) const {
  // `launch` gives each replica its number as the first argument.
  const ArrayRef<Node> parameters = unit.around(node).parameters();
  const bool hasIndex =
      company.isSpawned && !parameters.empty() && parameters.front()[0].word() == "index";
  auto isTest = [&](const Node &branch) {
    return branch.is(Kind::If) && (namesAny(branch[0], among<"rank-tests">) ||
                                   (hasIndex && mentions(branch[0], parameters.front()[0])));
  };
  if (const Node *branch = findAround(node, isTest))
    return branch;
  return findWithin(*unit.around(node).node, [&](const Node &branch) {
    return isTest(branch) && branch[1].last().is(Kind::Return, Kind::Continue) &&
           branch.end() <= node.start && branch.up().contains(node);
  });
}

bool Analysis::movesToDevice(const Node &code) const {
  return findWithin(code, [&](const Node &node) {
    if (node.calleeName() != "to")
      return node.calleeName() == "cuda" || node.calleeName().ends_with("to_device");
    const Node &device = node.argument(0, "device");
    return namesAny(device, among<"devices">) && guessOf(device).place != Place::Host;
  });
}

std::vector<DeviceLiteral> Analysis::deviceLiterals(const FrameworkFacts *backend) const {
  std::vector<DeviceLiteral> literals;
  const StringRef wanted = backend ? StringRef(backend->device) : "xla";
  forEachWithin(unit.root(), [&](const Node &node) {
    if (!node.is(Kind::String, Kind::Attribute, Kind::Call) ||
        !(namesGpu(unit, node) || (backend && !isCxx() && mayNameOtherDevice(unit, node, wanted))))
      return;
    const Node &whole = node.is(Kind::String) ? wholeOf(unit, node) : node;
    const Node *guard = deviceTestAround(unit, node, whole);
    DeviceLiteral literal{&node, &whole, guard, {}, isDefaultValue(whole)};
    if (backend)
      literal.tests = cudaTests().guarding(node);
    if (!guard && !literal.tests.empty())
      literal.guard = &statementOf(*literal.tests.front());
    // Code that follows a tensor to the GPU must follow it to the new device too.
    const bool follows = (guard && asksWhereTensorsAre(unit, (*guard)[0])) ||
                         llvm::any_of(literal.tests, [&](const Node *test) {
                           return !asksAvailability(unit, *test);
                         });
    // A function that names both devices has a use for each.
    const bool namesBoth = node.is(Kind::String) &&
                           (isCxx() ? guard != nullptr : !company.backend.empty()) &&
                           unit.around(node).isFunction() &&
                           findWithin(*unit.around(node).node, [&](const Node &other) {
                             return other.is(Kind::String) && other.word() == wanted &&
                                    standsForDevice(unit, wholeOf(unit, other));
                           });
    if (namesBoth || (follows && (!backend || (isCxx() && !literal.tests.empty()))) ||
        hasPathFor(unit, node, wanted, literal.guard != nullptr) || isOnlyForGpu(unit, node) ||
        findAround(node, [&](const Node &above) {
          // What is given to a function of CUDA moves with that, or not at all.
          return above.is(Kind::Compare) || (above.is(Kind::Parameter) && !(backend && !isCxx())) ||
                 (backend && above.is(Kind::Call) && !above[0].contains(node) &&
                  isUnder(unit.pathOf(above[0]), "torch.cuda") &&
                  !above.calleeName().ends_with("Tensor"));
        }))
      return;
    // Another device needs no `set_device`.
    if (follows && node.calleeName() == "set_device")
      return;
    literal.isInOwnBranch = follows && !onlyPlaces(whole);
    // A test that falls back on the CPU stands in no port's way.
    literal.isHarmless =
        literal.guard && (isInTest(node) || isOnlyForLoading(unit, whole)) &&
        !namesAny((*literal.guard)[0], [](StringRef word) { return word == "accelerator"; });
    literals.push_back(std::move(literal));
  });
  return literals;
}

} // namespace tidy::source
