#include "fixits/source/FixBuilder.h"
#include "fixits/source/Rewrites.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

bool isListOfLiterals(const Node &node) {
  return node.is(Kind::List, Kind::Tuple) && node.count > 0 &&
         llvm::all_of(node.children(), [](const Node &item) {
           return literalNumber(item) || isListOfLiterals(item);
         });
}

/// The statement after which the class around a method can register a buffer; else null.
const Node *baseConstructionFor(const FixBuilder &fix) {
  const Scope *owner = fix.scope.owner();
  const Scope *constructor = owner ? fix.unit.definitionOf(owner->find("__init__")) : nullptr;
  if (!constructor || constructor == &fix.scope || !fix.scope.find("self") ||
      !constructor->find("self") || (*owner->node)[0].count != 1 ||
      fix.unit.certainPathOf((*owner->node)[0][0]) != "torch.nn.Module")
    return nullptr;
  const ArrayRef<Node> body = (*constructor->node)[1].children();
  const Node *found =
      llvm::find_if(body, [](const Node &each) { return each[0].calleeName() == "__init__"; });
  return found == body.end() ? nullptr : found;
}

bool isSharedWithOtherBase(const FixBuilder &fix) {
  return findWithin(fix.unit.root(), [&](const Node &other) {
    return other.is(Kind::Class) &&
           llvm::any_of(
               other[0].children(),
               [&](const Node &base) { return base.word() == fix.scope.owner()->name(); }) &&
           (other[0].count > 1 || other.text().contains("Module.__init__"));
  });
}

/// Two fixes in one class edit the same line, so the second sees the name of the first.
std::string bufferNameFor(const FixBuilder &fix, const Node &data) {
  const Node &owner = *fix.scope.owner()->node;
  const Node &target = statementOf(data)[0][0];
  const bool isIndex = data.up().is(Kind::Subscript);
  const std::string wanted =
      isIndex ? "_positions"
              : "_" + (statementOf(data)[0].is(Kind::Assign) && target.is(Kind::Name)
                           ? target.word().str()
                           : "constant");
  int number = 1;
  auto nameAt = [&] { return number == 1 ? wanted : fmt::format("{}_{}", wanted, number); };
  while (findWithin(owner, [&](const Node &other) { return other.word() == nameAt(); }))
    ++number;
  return nameAt();
}

} // namespace

Fix keepAsBuffer(const Analysis &analysis, const Occurrence &upload) {
  const bool isIndex = upload.name == "index";
  const Node &call = upload.name == "move" ? *upload.about : *upload.at;
  const Node &data = isIndex ? *upload.about : call.argument(0);
  if (analysis.isCxx() || !isListOfLiterals(data) ||
      (isIndex
           ? !data.is(Kind::List) || data[0].is(Kind::List, Kind::Tuple)
           : !isOneOf(analysis.unit.certainPathOf(call[0]), {"torch.tensor", "torch.as_tensor"}) &&
                 call.calleeName() != "new_tensor"))
    return {};
  FixBuilder fix(analysis, *upload.at);
  const Node *construction = baseConstructionFor(fix);
  if (!construction)
    return fix.refuse("only a class that derives from `nn.Module` itself, and has an `__init__`, "
                      "gets a buffer");
  if (isSharedWithOtherBase(fix))
    return fix.refuse(
        "a subclass has another base or skips this `__init__`, and may lack the buffer");
  // Such a library fills only the buffers that it knows, when it loads a model.
  if (fix.unit.imports("transformers") || fix.unit.root().text().contains("PreTrainedModel"))
    return fix.refuse(
        "`from_pretrained` would leave a buffer that is not saved without its values");
  const bool hasFloats = data.text().find_first_of(".eE") != StringRef::npos;
  const std::string name = bufferNameFor(fix, data);
  std::string use = "self." + name;
  if (!isIndex) {
    const Node &device = call.argument(-1, "device");
    const Node &type = call.argument(-1, "dtype");
    const bool isLike = call.calleeName() == "new_tensor";
    if (call.count != 2U + (device.exists() ? 1U : 0U) + (type.exists() ? 1U : 0U))
      return fix.refuse("the call has options that a buffer lacks");
    if (hasFloats && isOneOf(type.lastName(), {"float64", "double"}))
      return fix.refuse("a buffer has the module's type, which would round these numbers");
    if (isLike)
      fix.requirePure(call[0][0]);
    auto option = [&](StringRef keyword, const Node &given) {
      return given.exists() ? fmt::format("{}={}, ", keyword, fix.text(given))
             : isLike       ? fmt::format("{0}={1}.{0}, ", keyword, fix.operand(call[0][0]))
                            : "";
    };
    std::string typed = option("dtype", type);
    if (typed.empty() && hasFloats)
      typed = fix.spelled("dtype=$get_default_dtype(), ");
    // A copy, since the code may write to it.
    use += fmt::format(".to({}{}copy=True)", option("device", device), typed);
  }
  fix.risk(
      fmt::format("a module that was pickled, or made on the `meta` device, lacks the values{}",
                  hasFloats ? ", and they are rounded to the module's type" : ""));
  fix.insertLineAfter(*construction,
                      fix.laidOut(fix.spelled("self.register_buffer(\"{}\", $tensor({}), "
                                              "persistent=False)",
                                              name, fix.passage(data)),
                                  *construction));
  fix.replace(isIndex ? data : call, use);
  return fix.finish("keep it on the device, in a buffer that is not saved");
}

} // namespace tidy::source
