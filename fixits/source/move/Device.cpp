// The places that name a device, and the tests that lead to them.
#include "fixits/source/move/Move.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

/// The text of the number in `"cuda:1"`, `f"cuda:{rank}"` or `torch.device("cuda", rank)`.
std::string indexIn(Move &fix, const Node &text) {
  const StringRef rest = text.word().split(':').second;
  const Node &user = text.up();
  const Node *index = &absent();
  if (text.count == 1 && rest == ("{" + text[0].text() + "}").str())
    index = &text[0];
  else if (user.is(Kind::Binary) && user.word() == "%" && isOneOf(rest, {"%d", "%i", "%s"}))
    index = user[1].is(Kind::Tuple) ? &user[1][0] : &user[1];
  else if (user.is(Kind::Binary) && user.word() == "+" && rest.empty() &&
           !user.up().is(Kind::Binary))
    index = user[1].calleeName() == "str" ? &user[1][1] : &user[1];
  else if (user.word() == "format" && user.up().count == 2 && rest.starts_with("{") &&
           rest.ends_with("}"))
    index = &withoutKeyword(user.up()[1]);
  else if (rest.empty() && text.count == 0 && !user.is(Kind::Binary, Kind::Attribute))
    index = user.calleeName() == "device" ? &user.argument(1, "index") : index;
  else if (llvm::all_of(rest, llvm::isDigit) && !user.is(Kind::Binary, Kind::Attribute))
    return rest.str();
  else
    fix.refuse("the device's number cannot be told from the rest of the string");
  return index->exists() ? fix.text(*index) : "";
}

/// Whether the program hands the value to torch, and so cannot go on to treat it as a string.
bool isTakenAsDevice(const Unit &unit, const Node &whole) {
  const Node &user = userOf(whole);
  return whole.calleeName() == "device" ||
         (user.is(Kind::Call) && user.calleeName() != "init_device_mesh" &&
          whole.up().word() != "device_type" &&
          (user.calleeName() == "to" || user.calleeName().starts_with("new_") ||
           isUnder(unit.pathOf(user[0]), "torch")));
}

/// `"cuda" if torch.cuda.is_available() else "cpu"` says what the new device function does.
const Node *plainChoiceOf(const Unit &unit, const DeviceLiteral &literal, const Node &own) {
  const Node &choice = own.up();
  auto isCpu = [](const Node &arm) {
    return (arm.calleeName() == "device" ? arm[1] : arm).word() == "cpu";
  };
  return choice.is(Kind::Conditional) && &choice[1] == &own && isCpu(choice[2]) &&
                 llvm::is_contained(literal.tests, &choice[0]) && choice[0].is(Kind::Call) &&
                 asksAvailability(unit, choice[0])
             ? &choice
             : nullptr;
}

/// Returns the test that is gone with it, if any.
const Node *moveString(Move &fix, const DeviceLiteral &literal) {
  const Node &text = *literal.node;
  if (text.word().ends_with("Tensor")) {
    fix.refuse("there is no such type for another device; give a `dtype` and a `device`");
    return nullptr;
  }
  if (setsPlatform(text)) {
    fix.replace(text, fix.literal("auto"));
    return nullptr;
  }
  const Node &own = wholeOf(fix.unit, text, /*choices=*/false);
  const std::string index = indexIn(fix, text);
  const Node *choice = plainChoiceOf(fix.unit, literal, own);
  const Node *replaced = choice ? choice : &own;
  if (choice && choice->up().calleeName() == "device" && choice->up().count == 2)
    replaced = &choice->up();
  const bool isType = literal.whole->up().word() == "device_type" ||
                      userOf(*literal.whole).calleeName() == "init_device_mesh" ||
                      nameGivenTo(*literal.whole).ends_with_insensitive("type") ||
                      (literal.whole->calleeName() == "device" && literal.whole->count > 2 &&
                       literal.whole != &own);
  const bool isDevice =
      own.calleeName() == "device" || (!isType && isTakenAsDevice(fix.unit, *literal.whole));
  const bool isName =
      fix.backend.isXla() ? isType || (literal.isDefault && !isDevice) : !isDevice && index.empty();
  if (literal.whole->up().is(Kind::Parameter) && !(isName && fix.backend.isXla()))
    fix.refuse("a default is worked out on import; make it `None`, and choose in the function");
  else if (isName)
    fix.replace(*replaced, fix.deviceType());
  else if (isDevice)
    fix.replace(*replaced, fix.device(index));
  else
    fix.replace(*replaced, fix.spelled("@str({})", fix.device(index)));
  return choice ? &(*choice)[0] : nullptr;
}

void moveCxxString(Move &fix, const Node &text) {
  const StringRef index = text.word().split(':').second;
  if (text.up().is(Kind::Binary) || !llvm::all_of(index, llvm::isDigit))
    fix.refuse("the device's number cannot be told from the rest of the string");
  const Node &maker = text.up();
  if (fix.backend.hasOneDevice &&
      ((!index.empty() && index != "0") ||
       (maker.calleeName() == "device" && maker.count > 2 && literalNumber(maker[2]) != 0)))
    fix.refuse("a process has only device 0 there; name no number");
  // With no number it is the current device, which is the first unless the program has said so.
  fix.replace(text, fix.device(index == "0" ? "" : index));
}

void moveTensorType(Move &fix, const Node &type, const Node &call) {
  const StringRef name = type.lastName();
  if (&call[0] == &type && !call.hasSplat() && !call.argument(-1, "device").exists()) {
    // The type for the CPU takes sizes and data on the host, but no tensor from a device.
    const Node &given = call[1];
    if (call.count == 2 && !given.is(Kind::Number, Kind::List, Kind::Tuple, Kind::Comprehension) &&
        !isOneOf(given.is(Kind::Call) ? given.calleeName() : given.lastName(),
                 {"shape", "size", "range", "len", "list", "numpy"}) &&
        !findWithin(given,
                    [&](const Node &part) { return isUnder(fix.unit.pathOf(part), "numpy"); }) &&
        !fix.guessOf(given).is(Type::Number, Type::Container) &&
        fix.guessOf(given).place != Place::Host)
      fix.refuse(
          "it may be given a tensor that is on the device; use `torch.as_tensor` or `torch.empty`");
    fix.replace(type, fix.spell("torch", name));
    fix.insert(call.end(), fmt::format(".to({})", fix.device()));
  } else if (call.calleeName() == "type" && call.count == 2) {
    const std::string element = name.drop_back(StringRef("Tensor").size()).lower();
    fix.replace(call[0].end() - call[0].word().size(), call,
                fmt::format("to({}, {})", fix.device(),
                            fix.spell("torch", element == "byte"   ? "uint8"
                                               : element == "char" ? "int8"
                                                                   : element)));
  } else {
    fix.refuse("there is no such type for another device; give a `dtype` and a `device`");
  }
}

void moveMethod(Move &fix, const Node &call) {
  const Node &receiver = call[0][0];
  const Node *function = fix.scope.node;
  const bool isStorage = function->isLambda() && function->up().word() == "map_location";
  if (isStorage && function->end() == call.end() && receiver.is(Kind::Name) &&
      !mentions(call.argument(0, "device"), (*function)[0][1][0]))
    return fix.replace(*function, fix.deviceFrom(call.argument(0, "device")));
  if (isStorage || receiver.lastName() == "storage")
    fix.refuse("a storage has no such `to`; give the device itself as `map_location`");
  if (fix.analysis.company.definesCuda && !fix.guessOf(receiver).is(Type::Tensor) &&
      !isUnder(fix.unit.pathOf(receiver[0]), "torch"))
    fix.refuse("a class of the project has a `cuda` of its own; give it a `to` that does the same");
  replaceCudaMethod(fix, call, fix.deviceFrom(call.argument(0, "device")));
}

} // namespace

Fix moveDevice(const Analysis &analysis, const DeviceLiteral &literal,
               const FrameworkFacts &backend) {
  const Node &node = *literal.node;
  const std::string path = analysis.unit.pathOf(node.is(Kind::Call) ? node[0] : node);
  Move fix(analysis, *literal.whole, backend);
  const Node *gone = nullptr;
  if (node.is(Kind::String) && analysis.isCxx()) {
    moveCxxString(fix, node);
  } else if (node.is(Kind::String)) {
    gone = moveString(fix, literal);
  } else if (path.ends_with("Tensor")) {
    moveTensorType(fix, node.is(Kind::Call) ? node[0] : node,
                   node.is(Kind::Call) ? node : node.up());
  } else if (const Limit *limit = path.empty() ? nullptr : limitOn(cudaFacts(), path)) {
    replaceCall(fix, node, *limit);
  } else {
    moveMethod(fix, node);
  }
  for (const Node *test : literal.tests)
    if (test != gone)
      fix.widen(*test);
  fix.risk(backend.isXla() ? "what was meant for a GPU now goes to the XLA device"
                           : "what was meant for a GPU now goes to the machine's accelerator, or "
                             "else to the CPU");
  return fix.finish(backend.isXla() ? "use the XLA device" : "use the machine's accelerator");
}

Fix moveTest(const Analysis &analysis, const Node &test, const FrameworkFacts &backend) {
  Move fix(analysis, test, backend);
  fix.widen(test);
  return fix.finish("ask for any accelerator");
}

Fix moveIndex(const Analysis &analysis, const Node &index, const FrameworkFacts &backend) {
  Move fix(analysis, index, backend);
  const Node &call = userOf(index);
  fix.risk("where a process has only one device, it now uses that one");
  if (call.calleeName() != "device")
    fix.replace(index, fix.device(fix.text(index)));
  else if (call.count == 2 || call[1].word() == backend.device)
    fix.replace(call, fix.device(fix.text(index)));
  else
    fix.refuse("the type of the device is a setting");
  return fix.finish("use this process's device");
}

Fix moveDeviceIds(const Analysis &analysis, const Node &call, const Node &ids,
                  const FrameworkFacts &backend) {
  Move fix(analysis, ids, backend);
  const Node &output = call.argument(2, "output_device");
  const Node *list = findWithin(ids, [](const Node &part) { return part.is(Kind::List); });
  if (backend.isXla()) {
    fix.risk("inputs that are on the host are no longer moved to the device");
    fix.removeArguments(call, {&ids, &output});
    return fix.finish("leave out the number of the device");
  }
  if (!list || list->count != 1)
    return fix.refuse("the devices are not written out as a list of one");
  fix.risk("where a process has only one device, it now uses that one");
  const std::string devices =
      "[" + fix.deviceFrom((*list)[0]) + (call.calleeName() == "barrier" ? ".index]" : "]");
  // A module on the CPU takes no list of devices.
  fix.replace(*list, list != &ids || analysis.isUnderDeviceTest(call)
                         ? devices
                         : fix.ifAvailable("torch.accelerator", devices, "None"));
  if (areSame(output, (*list)[0]))
    fix.removeArguments(call, {&output});
  return fix.finish("use this process's device");
}

} // namespace tidy::source
