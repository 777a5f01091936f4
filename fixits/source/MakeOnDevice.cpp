#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"
#include "passes/source/library/Libraries.h"

namespace tidy::source {
namespace {

/// `tensor(1.5)` and `tensor([n])`, as `full`.
Fix fillOnDevice(FixBuilder &fix, const Node &call, const Node &data) {
  const bool isList = data.is(Kind::List, Kind::Tuple);
  const Node &number = isList ? data[0] : data;
  const StringRef name = call.calleeName();
  const Guess guess = fix.guessOf(number);
  const bool isNumber = literalNumber(number) || isOneOf(number.word(), {"True", "False"}) ||
                        (guess.is(Type::Number) && !guess.isData && !number.has(OddNumber));
  if (!isOneOf(name, {"tensor", "as_tensor", "new_tensor"}) || !isNumber ||
      !call[0].text().ends_with(name) || call[0].text() == name || &data != &call.argument(0) ||
      (data.up().is(Kind::Keyword) && !fix.analysis.isCxx()) ||
      (!fix.analysis.isCxx() && call.argument(1).exists()) ||
      (isList && !llvm::all_of(data.children(), [&](const Node &other) {
         return &other == &number || (literalNumber(other) && other.text() == number.text());
       })))
    return {};
  fix.risk(literalNumber(number) ? "`full` throws if the number is out of the type's range"
                                 : "a NumPy number no longer gives the tensor its type");
  fix.replaceText(call[0].text().take_back(name.size()),
                  name == "new_tensor" ? "new_full" : "full");
  fix.replace(data, fmt::format("{}, {}",
                                isList ? fix.spelled(fix.spelling.oneAxis, data.count)
                                       : fix.spelled(fix.spelling.noAxes),
                                fix.text(number)));
  return fix.finish("fill it on the device with `full`");
}

/// The factory at the start of a chain such as `torch.arange(n).unsqueeze(0) * 2`; else null.
const Node *factoryOf(const FixBuilder &fix, const Node &node) {
  auto isNoTensor = [&](const Node &other) {
    const Node &value = withoutKeyword(other);
    return fix.guessOf(value).is(Type::Number, Type::Options, Type::Container, Type::None) ||
           literalNumber(value) || value.is(Kind::Slice, Kind::Constant) ||
           value.word() == "dtype" ||
           (fix.valueOf(value).is(Kind::Binary) && fix.valueOf(value).word() == "//" &&
            !fix.guessOf(value).mayBeTensor()) ||
           isUnder(fix.unit.certainPathOf(value), "torch");
  };
  if (const Variable *variable = fix.localOf(node))
    return fix.usesOf(*variable).size() == 2 && &fix.valueOf(node) != &node
               ? factoryOf(fix, fix.valueOf(node))
               : nullptr;
  if (node.is(Kind::Subscript))
    return llvm::all_of(node.children().drop_front(), isNoTensor) ? factoryOf(fix, node[0])
                                                                  : nullptr;
  const std::optional<TensorCall> call = fix.analysis.tensorCallAt(node);
  if (!call)
    return nullptr;
  if (node.is(Kind::Call) && !torchNameOf(fix.unit.pathOf(node[0])).empty() &&
      (call->has(Trait::Random) || isOneOf(call->name, {"zeros", "ones", "full", "empty", "eye",
                                                        "arange", "linspace", "tensor"})))
    return &node;
  const Node *tensor = nullptr;
  for (const Node *operand : call->operands)
    if (!isNoTensor(*operand) && std::exchange(tensor, operand))
      return nullptr;
  const Node &option = call->operand(1);
  const bool onlyConverts =
      call->operands.size() == 2 && (option.word() == "dtype" || dtypeNamed(option.lastName()));
  return tensor && (onlyConverts || !isOneOf(call->name, {"to", "cpu", "pin_memory", "type"})) &&
                 !call->has(Trait::Random) &&
                 (!call->isInPlace || call->has(Trait::Elementwise) ||
                  isOneOf(call->name, {"fill", "zero", "triu", "tril"}))
             ? factoryOf(fix, *tensor)
             : nullptr;
}

/// Where a call moves its receiver.
struct Destination {
  /// A device, or a tensor that is on it.
  const Node *node = nullptr;
  bool isTensor = false;
  /// Whether the call does nothing else.
  bool onlyMoves = false;
};

Destination destinationOf(const FixBuilder &fix, const Node &move) {
  const Node &given = move.argument(0, "device");
  const StringRef name = move.calleeName();
  if (name == "cuda")
    return {given.exists() ? &given : &move, false, move.count <= 2};
  if (!isOneOf(name, {"to", "type_as"}) || !given.exists())
    return {};
  const bool isDevice = given.lastName().contains_insensitive("device") ||
                        given.calleeName() == "device" || given.is(Kind::String) ||
                        given.declared == Declared::Device ||
                        given.declared == Declared::DeviceKind;
  if (isDevice)
    return {&given, false, move.count == 2};
  return fix.guessOf(given).mayBeTensor() ? Destination{&given, true} : Destination();
}

void giveDevice(FixBuilder &fix, const Node &factory, const std::string &device) {
  if (!fix.analysis.isCxx())
    return fix.setArgument(factory, -1, "device", device);
  const Node &options = factory.argument(-1, "options");
  if (options.exists())
    fix.replace(options, fix.spelled("$TensorOptions({}).device({})", fix.text(options), device));
  else if (factory.last().is(Kind::Keyword) && isOneOf(factory.last().word(), {"dtype", "device"}))
    fix.refuse("the factory takes its options one by one");
  else
    fix.insert(factory.end() - 1, ", " + device);
}

} // namespace

Fix makeOnDevice(const Analysis &analysis, const Occurrence &upload) {
  const Node &move = *upload.at;
  FixBuilder fix(analysis, move);
  if (upload.name == "data")
    return fillOnDevice(fix, move, *upload.about);
  Destination to = upload.name == "move" ? destinationOf(fix, move) : Destination();
  if (upload.name == "index" && move[0].is(Kind::Name, Kind::Attribute) &&
      fix.guessOf(move[0]).mayBeTensor())
    to = {&move[0], true};
  const Node *factory = to.node ? factoryOf(fix, *upload.about) : nullptr;
  if (!factory || factory->argument(-1, "pin_memory").exists() ||
      factory->argument(-1, "out").exists())
    return {};
  if (analysis.tensorCallAt(*factory)->has(Trait::Random))
    return fix.refuse("the device has a generator of its own, which draws other numbers");
  if (factory->argument(-1, "requires_grad").exists())
    return fix.refuse("the tensor on the device would become the leaf that gets the gradient");
  // With the device, a list would be uploaded all the same.
  if (const Node &data = factory->argument(0);
      factory->calleeName() == "tensor" && !literalNumber(data) &&
      !fix.guessOf(data).is(Type::Number) &&
      !(data.is(Kind::List) && data.count == 1 && fix.guessOf(data[0]).is(Type::Number)))
    return {};
  std::string device = "\"cuda\"";
  if (to.node != &move) {
    fix.requirePure(*to.node);
    if (!move.contains(*factory) && !fix.meansTheSameAt(*to.node, statementOf(*factory)))
      return fix.refuse("the device is not known yet where the tensor is made");
    device = to.isTensor ? fix.spelled(fix.spelling.deviceOf, fix.operand(*to.node))
                         : fix.text(*to.node);
  } else if (analysis.isCxx()) {
    device = fix.spelled("$kCUDA");
  }
  fix.risk("what was computed on the host is now computed on the device, which may round "
           "differently");
  giveDevice(fix, *factory, device);
  // Brackets around the receiver stay.
  const StringRef rest(upload.about->end(), move.end() - upload.about->end());
  if (const StringRef call = rest.substr(rest.rfind(')', rest.find('.')) + 1);
      to.onlyMoves && call.ltrim().starts_with(".") && !call.contains('#'))
    fix.replaceText(call, "");
  return fix.finish("make it on the device");
}

} // namespace tidy::source
