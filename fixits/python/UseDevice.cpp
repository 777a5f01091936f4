// Rewrites that name the device on which a program runs.

#include "fixits/python/Draft.h"

namespace tidy::python {
namespace {

std::string xlaDevice(Draft &draft) {
  if (!draft.program.scopes.imports("torch_xla"))
    draft.risk("the program now needs PyTorch/XLA");
  return draft.spell("torch_xla", "device") + "()";
}

/// Whether this is `x.device`, of an `x` that the function has yet to move.
bool isDeviceBeforeMove(const Draft &draft, const Node &given) {
  return given.is(Kind::Attribute) && findWithin(*draft.scope.node, [&](const Node &call) {
           return isOneOf(call.calleeName(), {"cuda", "to"}) && areSame(call[0][0], given[0]);
         });
}

/// A variable called `device`, unless that is the CPU or no device at all.
std::string deviceInScope(const Draft &draft) {
  for (StringRef name : {"device", "DEVICE"}) {
    if (!draft.isBoundAtAnchor(name))
      continue;
    const Variable &variable = draft.scope.binderOf(name)->variables.find(name)->second;
    const Node &binding = variable.first->up();
    const Node &given = binding.is(Kind::Parameter) ? binding[2] : binding[1];
    const Value &value = draft.valueOf(binding.is(Kind::Parameter) ? binding : given);
    const StringRef text = value.is(Type::Text) && !value.path.empty() ? value.path
                           : given.is(Kind::String)                    ? given.word
                                                                       : "cuda";
    if (variable.bindings == 1 && variable.imported.empty() && value.place != Place::Host &&
        isOneOf(text.split(':').first, {"cuda", "xla"}) && given.word != "None" &&
        !value.is(Type::Number) && !isDeviceBeforeMove(draft, given))
      return name.str();
  }
  return "";
}

bool namesAccelerator(const Program &program, const Node &device) {
  if (device.is(Kind::String))
    return isOneOf(device.word, {"cuda", "cuda:0", "xla"});
  // Where there is no GPU, the code that names one did not run.
  if (device.is(Kind::Conditional))
    return device[1].is(Kind::Call) &&
           certainPathOf(program, device[1][0]) == "torch.cuda.is_available" &&
           namesAccelerator(program, device[0]);
  const std::string maker = device.is(Kind::Call) ? certainPathOf(program, device[0]) : "";
  if (maker == "torch.device")
    return device.children.size() == 2 && namesAccelerator(program, device[1]);
  return device.children.size() == 1 &&
         isOneOf(maker, {"torch_xla.device", "torch_xla.core.xla_model.xla_device"});
}

/// Whether a variable that is bound once holds the accelerator by the time that the anchor runs.
bool isAccelerator(const Draft &draft, StringRef name) {
  const Scope &binder = *draft.scope.binderOf(name);
  const Node &binding = binder.variables.find(name)->second.first->up();
  return binding.is(Kind::Assign) && binding.end() <= draft.anchor.begin &&
         namesAccelerator(draft.program, binding[1]) &&
         !findWithin(*binder.node, [&](const Node &other) {
           return other.is(Kind::Name) && other.word == name &&
                  statementOf(other).is(Kind::Global, Kind::Other);
         });
}

/// A `torch.device` in place of a string, or `to` in place of `cuda`, suits only torch's own code.
void proveTaker(Draft &draft, const Node &choice) {
  const Node &user = choice.up().is(Kind::Keyword) ? choice.up().up() : choice.up();
  const Node &call = choice.calleeName() == "cuda" ? choice : user;
  const StringRef name = call.calleeName();
  const bool isTorchs =
      isOneOf(name, {"to", "cuda"})
          ? !draft.program.scopes.functionNames.contains(name)
          : isUnder(certainPathOf(draft.program, call[0]), "torch") ||
                (draft.codeOf(call).kind == source::Code::Call && draft.certain(call).isTensor());
  draft.settle(Precondition::TakesDevice,
               isTorchs ? ""
                        : fmt::format("`{}` may not be torch's, and may need the device as it was",
                                      call[0].text));
}

/// Where the main input of a `forward` is.
std::string deviceOfInput(Draft &draft, const Node &moved) {
  const llvm::ArrayRef<const Node *> parameters = draft.scope.parameters();
  if (draft.scope.node->word != "forward" || parameters.size() < 2)
    return "";
  const StringRef name = (*parameters[1])[0].word;
  const llvm::SmallVector<const Node *> uses = usesOf(draft.program, draft.scope, name);
  bool isTensor = false;
  for (const Node *use : uses) {
    const Node &user = use->up();
    // An input that the function itself moves may arrive on the host.
    if (moved.contains(*use) || (user.is(Kind::Attribute) && isOneOf(user.word, {"cuda", "to"})) ||
        (isTarget(*use) && !draft.valueOf(user[1]).mayBeTensor()))
      return "";
    isTensor |= draft.valueOf(*use).is(Type::Tensor) || user.word == "shape" ||
                TensorCall::around(draft.program, *use) ||
                (user.is(Kind::Call) && isUnder(draft.valueOf(user[0]).path, "torch.nn"));
  }
  if (!isTensor)
    return "";
  if (!(*parameters[1])[1].exists())
    draft.risk(fmt::format("`{}` has no annotation, and may be no tensor", name));
  const Node *made = &draft.anchor;
  if (made->calleeName() != "cuda")
    made = made->up().is(Kind::Keyword) ? &made->up().up() : &made->up();
  source::proveDeviceOfInput(draft, draft.codeOf(*made), name,
                             parameters.size() == 2 || (*parameters[2])[2].exists());
  return name.str() + ".device";
}

const Node &assignedIn(const Node &arm) {
  return arm.is(Kind::Block) && arm.children.size() == 1 && arm[0][0].is(Kind::Assign)
             ? arm[0][0][0]
             : absent();
}

/// Whether each arm of an `if` only sets this variable.
bool onlyChooses(const Node &branch, const Node &variable) {
  return variable.exists() && areSame(assignedIn(branch[1]), variable) &&
         (branch[2].is(Kind::If) ? onlyChooses(branch[2], variable)
                                 : areSame(assignedIn(branch[2]), variable));
}

/// The string with the conditionals and the `torch.device` around it.
const Node &choiceAround(const Program &program, const Node &text) {
  const Node *choice = &text;
  while (choice->up().is(Kind::Conditional) ||
         (choice->up().is(Kind::Call) && program.pathOf(choice->up()[0]) == "torch.device"))
    choice = choice->parent;
  return *choice;
}

Fix chooseXla(Draft &draft, const DeviceLiteral &literal, const Node &choice) {
  std::string device = xlaDevice(draft);
  draft.risk("it no longer chooses a GPU, though code that asks for one elsewhere still does");
  // Code may go on to treat it as a string.
  if (choice.up().is(Kind::Assign) && !draft.valueOf(choice).is(Type::Device))
    device = fmt::format("str({})", device);
  const Node *guard = literal.guard;
  if (!guard || choice.contains(*guard))
    draft.replace(choice, device);
  else if (guard->is(Kind::If) && guard->up().is(Kind::Block) &&
           onlyChooses(*guard, assignedIn((*guard)[1])))
    draft.replace(*guard, fmt::format("{} = {}", assignedIn((*guard)[1]).text, device));
  else
    draft.refuse("the test for CUDA around it must change too");
  return draft.finish("choose the XLA device");
}

} // namespace

Fix useDevice(const Program &program, const DeviceLiteral &literal, bool movesToXla) {
  const Node &node = *literal.node;
  if (node.is(Kind::String) ? setsPlatform(node) : node.calleeName() != "cuda")
    return {};
  const Node &choice = node.is(Kind::Call) ? node : choiceAround(program, wholeTextOf(node));
  Draft draft(program, choice);
  if (node.is(Kind::String) && (choice.up().is(Kind::Assign) || literal.guard))
    return movesToXla ? chooseXla(draft, literal, choice)
                      : draft.refuse("this is where the program chooses its device");
  if (literal.guard)
    return draft.refuse("the test for CUDA around it must change too");
  if (node.is(Kind::Call) && node.hasSplat())
    return draft.refuse("the arguments are not all written out");

  proveTaker(draft, choice);
  if (llvm::any_of(program.tree.nodes, [&](const Node *other) {
        return other->is(Kind::Attribute) && isOneOf(other->word, {"set_device", "device"}) &&
               (*other)[0].word == "cuda";
      }))
    draft.risk("the file sets the current GPU, so `cuda` need not be the first one");
  std::string device = deviceInScope(draft);
  if (!device.empty())
    draft.settle(Precondition::SameDevice,
                 isAccelerator(draft, device) ? "" : source::doubtAboutDevice(device));
  else
    device = deviceOfInput(draft, node.is(Kind::Call)                ? node[0]
                                  : choice.up().calleeName() == "to" ? choice.up()[0]
                                                                     : choice);
  if (device.empty() && movesToXla) {
    device = xlaDevice(draft);
    draft.risk("a tensor that was meant for a GPU now goes to the XLA device");
  }
  if (device.empty())
    return draft.refuse("no device is in scope");
  const Node &index = node.is(Kind::Call) ? node.argument(0, "device") : absent();
  if ((index.exists() && index.text != device) ||
      (node.is(Kind::String) && !isOneOf(node.word, {"cuda", "cuda:0"})))
    draft.risk("the code names one GPU among several, which may be deliberate");

  if (node.is(Kind::String)) {
    draft.replace(choice, device);
  } else {
    std::string arguments = device;
    for (const Node *argument : node.children.drop_front())
      if (!argument->contains(index) || !index.exists())
        arguments += fmt::format(
            ", {}{}", argument->is(Kind::Keyword) ? "" : "non_blocking=", argument->text);
    // From the method's name on, so that a chain of calls is fixed in one round.
    const Node method{.begin = static_cast<unsigned>(node[0].end() - node[0].word.size()),
                      .parent = &node};
    draft.replace(method, node, fmt::format("to({})", arguments));
  }
  return draft.finish(fmt::format("use `{}`", device), Claim::Device);
}

Fix wrapLoader(const Program &program, const StepLoop &loop) {
  const Node *loader = findWithin((*loop.node)[1], [&](const Node &node) {
    return program.valueOf(node).is(Type::Loader) &&
           (!node.is(Kind::Call) || node.calleeName() == "DataLoader");
  });
  if (!loader)
    return {};
  Draft draft(program, *loader);
  if (findWithin((*loop.node)[2], [&](const Node &call) {
        return call.calleeName() == "numpy" && call[0][0].calleeName() != "cpu" &&
               program.valueOf(call[0][0]).place == Place::Host;
      }))
    return draft.refuse("the loop calls `numpy()`, which a tensor on the device refuses");
  std::string device = deviceInScope(draft);
  // While the file names CUDA, so may the variable.
  if (device.empty() || !program.scopes.imports("torch_xla"))
    device = xlaDevice(draft);
  draft.risk("each batch now arrives on the device, so code that reads it on the host must wait");
  draft.replace(*loader,
                fmt::format("{}({}, {})",
                            draft.spell("torch_xla.distributed.parallel_loader", "MpDeviceLoader"),
                            loader->text, device));
  return draft.finish("wrap it in `MpDeviceLoader`");
}

} // namespace tidy::python
