// Rewrites that name the device on which a program runs.
#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

std::string xlaDevice(FixBuilder &fix) {
  fix.riskNeedingXla();
  return fix.spell("torch_xla", "device") + "()";
}

/// What a variable starts as: its first value, or a parameter's default.
const Node &startOf(const Variable &variable) { return variable.first->up()[1]; }

bool startsAsCpu(const Variable &variable) {
  const Node &given = startOf(variable);
  return !findWithin(given, [](const Node &part) { return part.is(Kind::Conditional); }) &&
         findWithin(given,
                    [](const Node &part) { return part.is(Kind::String) && part.word() == "cpu"; });
}

/// Whether this is `x.device`, of an `x` that the function has yet to move.
bool isDeviceBeforeMove(const FixBuilder &fix, const Node &given) {
  return given.is(Kind::Attribute) && findWithin(*fix.scope.node, [&](const Node &call) {
           return isOneOf(call.calleeName(), {"cuda", "to"}) && areSame(call[0][0], given[0]);
         });
}

/// By its type, or else by its name, unless it is the CPU or no device at all.
bool isDevice(const FixBuilder &fix, const Variable &variable) {
  const Node &binding = variable.first->up();
  const Node &given = startOf(variable);
  // A local one may name the CPU in other ways, such as the device of a tensor on the host.
  const bool startsOnHost = startsAsCpu(variable) || (binding.is(Kind::Assign) &&
                                                      &fix.unit.scopeOf(variable) == &fix.scope &&
                                                      fix.guessOf(given).place == Place::Host);
  if (fix.analysis.isCxx())
    return (variable.declared == Declared::Device || variable.declared == Declared::DeviceKind) &&
           !variable.first->has(Unsure) && (!startsOnHost || variable.bindings > 1) &&
           !isDeviceBeforeMove(fix, given);
  const Guess value = fix.guessOf(binding.is(Kind::Parameter) ? binding : given);
  return variable.name.equals_insensitive("device") && variable.bindings == 1 &&
         variable.imported.empty() && value.place != Place::Host && !value.is(Type::Number) &&
         !startsAsCpu(variable) && given.word() != "None" &&
         (!given.is(Kind::String) || isOneOf(given.word().split(':').first, {"cuda", "xla"})) &&
         !isDeviceBeforeMove(fix, given);
}

SmallVector<const Variable *> devicesInScope(const FixBuilder &fix) {
  SmallVector<const Variable *> devices = fix.visibleVariables();
  llvm::erase_if(devices, [&](const Variable *variable) { return !isDevice(fix, *variable); });
  if (!fix.analysis.isCxx())
    devices.truncate(std::min<size_t>(devices.size(), 1));
  return devices;
}

bool namesAccelerator(const Unit &unit, const Node &device) {
  if (device.is(Kind::String))
    return isOneOf(device.word(), {"cuda", "cuda:0", "xla"});
  if (device.is(Kind::Convert))
    return namesAccelerator(unit, device[0]);
  // Where there is no GPU, the code that names one did not run.
  if (device.is(Kind::Conditional))
    return device[0].is(Kind::Call) &&
           unit.certainPathOf(device[0][0]) == "torch.cuda.is_available" &&
           namesAccelerator(unit, device[1]);
  const std::string maker = device.is(Kind::Call) ? unit.certainPathOf(device[0]) : "";
  if (maker == "torch.device")
    return device.count == 2 && namesAccelerator(unit, device[1]);
  return device.count == 1 &&
         isOneOf(maker, {"torch_xla.device", "torch_xla.core.xla_model.xla_device"});
}

/// Whether a variable holds the accelerator by the time that the anchor runs.
bool isAccelerator(const FixBuilder &fix, const Variable &variable) {
  const Node &binding = variable.first->up();
  const bool isFixed =
      variable.isConstant ||
      (variable.bindings == 1 && (!fix.analysis.isCxx() || variable.exposure.empty()) &&
       llvm::none_of(fix.usesOf(variable), [&](const Node *use) {
         return use->has(Impure) || use->up().is(Kind::Global, Kind::Delete, Kind::Handler) ||
                (isTarget(*use) && use != variable.first);
       }));
  const std::set<std::string> &patched = fix.analysis.program.patched;
  if (variable.scope == 0 && (patched.contains(variable.name.str()) || patched.contains("*")))
    return false;
  return binding.is(Kind::Assign) && binding.end() <= fix.anchor.start &&
         !fix.unit.scopeOf(variable).isClass() && isFixed &&
         !variable.exposure.starts_with("is a reference") && namesAccelerator(fix.unit, binding[1]);
}

/// In Python, a `torch.device` in place of a string, or `to` in place of `cuda`, suits only torch's
/// own code. In C++ the compiler will check that.
void proveTaker(FixBuilder &fix, const Node &choice) {
  const Node &call = choice.calleeName() == "cuda" ? choice : userOf(choice);
  const StringRef name = call.calleeName();
  const bool isTorchs =
      fix.analysis.isCxx() ||
      (isOneOf(name, {"to", "cuda"})
           ? !fix.unit.defines(name)
           : isUnder(fix.unit.certainPathOf(call[0]), "torch") ||
                 (fix.codeOf(call).kind == Code::Call && fix.certain(call).isTensor()));
  fix.settle(Precondition::TakesDevice,
             isTorchs ? ""
                      : fmt::format("`{}` may not be torch's, and may need the device as it was",
                                    call[0].text()));
}

bool mayBeUndefined(const FixBuilder &fix, const Variable &input) {
  return startOf(input).exists() || llvm::any_of(fix.usesOf(input), [](const Node *use) {
           return use->up().is(Kind::Compare) && use->up()[1].word() == "None";
         });
}

/// Whether a parameter is a tensor that is already where the function computes.
bool isInput(const FixBuilder &fix, const Variable &input, const Node &moved) {
  bool isTensor = input.declared == Declared::Tensor;
  for (const Node *use : fix.usesOf(input)) {
    const Node &user = use->up();
    // An input that the function itself moves may arrive on the host.
    const bool isMoved = fix.analysis.isCxx()
                             ? input.usage.isMovedToDevice
                             : user.is(Kind::Attribute) && isOneOf(user.word(), {"cuda", "to"});
    if (moved.contains(*use) || isMoved ||
        (isTarget(*use) && use != input.first && !fix.guessOf(user[1]).mayBeTensor()))
      return false;
    isTensor |= !fix.analysis.isCxx() &&
                (fix.guessOf(*use).is(Type::Tensor) || user.word() == "shape" ||
                 fix.analysis.tensorCallAround(*use) || fix.guessOf(user).runsModel);
  }
  // As in `if (!state.defined()) state = torch::zeros(..., torch::kCUDA);`.
  return isTensor && !(mayBeUndefined(fix, input) && findAround(fix.anchor, [&](const Node &above) {
                         return above.is(Kind::If, Kind::Conditional) &&
                                mentions(above[0], *input.first);
                       }));
}

/// Where the function's first input is. In Python, only that of a `forward` needs no annotation.
std::string deviceOfInput(FixBuilder &fix, const Node &moved) {
  const bool isCxx = fix.analysis.isCxx();
  const bool isForward = isOneOf(fix.scope.name(), {"forward", "__call__"});
  const bool isFirstGiven = !isCxx && fix.scope.name() == "forward";
  const ArrayRef<Node> parameters = fix.scope.parameters();
  SmallVector<const Variable *> inputs;
  for (const Node &parameter :
       isFirstGiven &&parameters.size() > 1 ? parameters.slice(1, 1) : parameters)
    if (const Variable &input = *fix.unit.variableOf(parameter[0]);
        !input.name.empty() &&
        (isFirstGiven || input.declared == Declared::Tensor ||
         (!isCxx && parameter.declared == Declared::Tensor)) &&
        isInput(fix, input, moved))
      inputs.push_back(&input);
  if (inputs.empty())
    return "";
  const StringRef name = inputs.front()->name;
  if (!isCxx && !inputs.front()->first->up()[2].exists())
    fix.risk(fmt::format("`{}` has no annotation, and may be no tensor", name));
  const Node *made = &fix.anchor;
  while (made->calleeName() != "cuda" && made->exists() &&
         (made == &fix.anchor || made->is(Kind::Keyword) || made->declared == Declared::Options))
    made = &made->up();
  proveDeviceOfInput(fix, fix.codeOf(*made), name,
                     isCxx ? inputs.size() == 1 && isForward
                           : isFirstGiven && (parameters.size() <= 2 || parameters[2][1].exists()));
  if (mayBeUndefined(fix, *inputs.front()))
    fix.risk(fmt::format("`{}` may be undefined, and then has no device", name));
  return fix.spelled(fix.spelling.deviceOf, name);
}

/// The number after the kind of device, in `Device(kCUDA, 1)`, `device(kCUDA, 1)` or `cuda(1)`.
const Node &indexOf(const DeviceLiteral &literal) {
  const Node &node = *literal.node;
  if (node.is(Kind::Call))
    return node.argument(0, "device");
  const Node &next =
      node.up().is(Kind::Call) && &node.up().last() != &node ? *(&node + 1) : absent();
  return node.up().calleeName() == "device" ||
                 (node.up().calleeName() == "TensorOptions" && next.isDeclaredNumber())
             ? next
             : absent();
}

bool picksIndex(const DeviceLiteral &literal) {
  return (indexOf(literal).exists() && literalNumber(indexOf(literal)) != 0) ||
         (literal.node->is(Kind::String) && !isOneOf(literal.node->word(), {"cuda", "cuda:0"}));
}

/// The text of the device to use; empty if there is none.
std::string chooseDevice(FixBuilder &fix, const DeviceLiteral &literal) {
  const Node &node = *literal.node;
  const SmallVector<const Variable *> devices = devicesInScope(fix);
  if (devices.size() == 1) {
    const Variable &device = *devices.front();
    fix.settle(Precondition::SameDevice,
               isAccelerator(fix, device) ? ""
               : startsAsCpu(device) ? fmt::format("`{}` is the CPU unless it is set", device.name)
                                     : doubtAboutDevice(device.name));
    return device.name.str();
  }
  const Node &user = userOf(*literal.whole);
  std::string device = !devices.empty() && fix.scope.name() != "forward"
                           ? ""
                           : deviceOfInput(fix, node.is(Kind::Call)         ? node[0]
                                                : user.calleeName() == "to" ? user[0]
                                                                            : *literal.whole);
  if (device.empty())
    fix.refuse(devices.empty() ? "no device is in scope, and no input that is on one"
                               : "there are several devices in scope");
  return device;
}

} // namespace

void replaceCudaMethod(FixBuilder &fix, const Node &call, const std::string &device) {
  if (call.hasSplat())
    fix.refuse("the arguments are not all written out");
  std::string arguments = device;
  for (const Node &argument : call.children().drop_front())
    if (!argument.contains(call.argument(0, "device")))
      arguments +=
          fmt::format(", {}{}", argument.is(Kind::Keyword) ? "" : "non_blocking=", argument.text());
  // From the method's name on, so that a chain of calls is fixed in one round.
  fix.replace(call[0].end() - call[0].word().size(), call, fmt::format("to({})", arguments));
}

Fix useDevice(const Analysis &analysis, const DeviceLiteral &literal) {
  const Node &node = *literal.node;
  const Node &whole = *literal.whole;
  const bool isCxx = analysis.isCxx();
  if (node.is(Kind::String) ? setsPlatform(node) : node.calleeName() != "cuda")
    return {};
  FixBuilder fix(analysis, whole);
  // Only a `forward` has an input from which to take the device that it declares.
  const bool isKept = whole.up().is(Kind::Assign, Kind::Return) &&
                      !(whole.up().has(Declares) && fix.scope.name() == "forward");
  if (isCxx && (!fix.scope.isFunction() ||
                (whole.declared == Declared::DeviceKind &&
                 userOf(whole).calleeName() != "TensorOptions" && whole.up().word() != "options")))
    return {};
  if (node.is(Kind::String) && (isKept || literal.guard))
    return fix.refuse("this is where the program chooses its device");
  if (literal.guard)
    return fix.refuse("the test for CUDA around it must change too");
  proveTaker(fix, whole);
  if (llvm::any_of(fix.unit.nodes, [&](const Node &other) {
        return other.is(Kind::Attribute) && isOneOf(other.word(), {"set_device", "device"}) &&
               other[0].word() == "cuda";
      }))
    fix.risk("the file sets the current GPU, so `cuda` need not be the first one");

  const std::string device = chooseDevice(fix, literal);
  const Node &index = indexOf(literal);
  if (isCxx ? llvm::any_of(analysis.deviceLiterals(), picksIndex)
            : (index.exists() && index.text() != device) ||
                  (node.is(Kind::String) && picksIndex(literal)))
    fix.risk("the code names one GPU among several, which may be deliberate");
  if (node.is(Kind::String))
    fix.replace(whole.start, index.exists() && !whole.contains(index) ? index : whole, device);
  else
    replaceCudaMethod(fix, node, device);
  return fix.finish(fmt::format("use `{}`", device), Claim::Device);
}

Fix wrapLoader(const Analysis &analysis, const Occurrence &loop) {
  const Node *loader = findWithin((*loop.at)[1], [&](const Node &node) {
    return analysis.guessOf(node).is(Type::Loader) &&
           (!node.is(Kind::Call) || node.calleeName() == "DataLoader");
  });
  if (!loader)
    return {};
  FixBuilder fix(analysis, *loader);
  if (findWithin(loop.at->body(), [&](const Node &call) {
        return call.calleeName() == "numpy" && call[0][0].calleeName() != "cpu" &&
               fix.guessOf(call[0][0]).place == Place::Host;
      }))
    return fix.refuse("the loop calls `numpy()`, which a tensor on the device refuses");
  const SmallVector<const Variable *> devices = devicesInScope(fix);
  // While the file names CUDA, so may the variable.
  const std::string device = devices.empty() || !fix.unit.imports("torch_xla")
                                 ? xlaDevice(fix)
                                 : devices.front()->name.str();
  fix.risk("each batch now arrives on the device, so code that reads it on the host must wait");
  fix.replace(*loader,
              fmt::format("{}({}, {})",
                          fix.spell("torch_xla.distributed.parallel_loader", "MpDeviceLoader"),
                          loader->text(), device));
  return fix.finish("wrap it in `MpDeviceLoader`");
}

} // namespace tidy::source
