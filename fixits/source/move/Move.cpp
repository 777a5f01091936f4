#include "fixits/source/move/Move.h"

#include "passes/source/library/Libraries.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

void substitute(std::string &text, StringRef field, llvm::function_ref<std::string()> value) {
  for (size_t at = 0; (at = text.find(field, at)) != std::string::npos;) {
    const std::string given = value();
    text.replace(at, field.size(), given);
    at += given.size();
  }
}

bool needsCuda(StringRef path) {
  return among<"cuda-packages">(path) || among<"own-device-packages">(path);
}

/// The use of a library for CUDA alone that shares its tensors with this code; else null.
const Node *cudaLibraryNear(const Unit &unit, const Node &node) {
  if (llvm::none_of(unit.imported, needsCuda))
    return nullptr;
  return findWithin(unit.root(), [&](const Node &use) {
    if (!use.is(Kind::Name) || use.up().is(Kind::Library) || !needsCuda(unit.pathOf(use)))
      return false;
    // A library that is used under a condition has only that arm.
    if (const Node *arm = findAround(use, [](const Node &above) {
          return above.is(Kind::Block) && above.up().is(Kind::If, Kind::Try);
        }))
      return arm->contains(node);
    const Scope &user = unit.around(use);
    return user.parent ? (user.owner() ? user.owner() : &user)->node->contains(node)
                       : &unit.around(node) == &user;
  });
}

/// The CPU, and the other types of device that have arms of their own beside a test.
std::set<StringRef> otherKindsBeside(const Node &test) {
  std::set<StringRef> kinds = {"cpu"};
  forEachWithin(statementOf(test), [&](const Node &part) {
    if (part.is(Kind::String) && part.up().is(Kind::Compare) && part.word() != "cuda" &&
        among<"device-kinds">(part.word()))
      kinds.insert(part.word());
  });
  return kinds;
}

} // namespace

// A program may choose its GPUs by the environment at any time before it uses one. So this asks on
// each call, and counts the devices, since `is_available` would start CUDA's driver.
std::string deviceFunctionText(StringRef torch) {
  return fmt::format(R"py(def {0}(index=None):
    """Return this machine's accelerator, or else the CPU."""
{2}    if index is not None and not str(index).isdigit():
        return {1}.device(index)
    if {1}.accelerator.device_count() == 0:
        return {1}.device("cpu")
    device = {1}.accelerator.current_accelerator()
    if device.type == "tpu":
        index = 0  # A process sees only its own chip.
    return device if index is None else {1}.device(device.type, int(index)))py",
                     deviceFunction, torch.empty() ? "torch" : torch,
                     torch.empty() ? "    import torch\n\n" : "");
}

Move::Move(const Analysis &analysis, const Node &anchor, const FrameworkFacts &backend)
    : FixBuilder(analysis, anchor), backend(backend) {
  if (const Node *library = analysis.isCxx() ? nullptr : cudaLibraryNear(unit, anchor))
    refuse(fmt::format("`{}`, at {}, needs its tensors on CUDA", library->word(),
                       unit.source->placeOf(unit.offsetOf(library->start))));
  if (!analysis.isCxx())
    return;
  if (!scope.isFunction() || statementOf(anchor).text().contains("constexpr"))
    refuse("it is worked out before the backend is loaded; ask for the device in a function");
  else if (findWithin(*scope.node, [](const Node &call) {
             return callsCudaToolkit(call) || call.calleeName().ends_with("data_ptr");
           }))
    refuse("the function hands the memory of tensors to code that may be written for CUDA");
}

std::string Move::literal(StringRef contents) const {
  // The start of a file shows its habit.
  const StringRef text = unit.source->text().take_front(10'000);
  bool isSingle = text.count('\'') > text.count('"') - (3 * text.count(R"(""")"));
  if (const Node *outer =
          findAround(anchor, [](const Node &above) { return above.is(Kind::String); }))
    isSingle = outer->text().ends_with("\"");
  else if (const Node *near = findWithin(statementOf(anchor), [](const Node &part) {
             return part.is(Kind::String) && !part.word().empty() && part.word() != part.text();
           }))
    isSingle = near->text().ends_with("'");
  return fmt::format("{0}{1}{0}", isSingle ? '\'' : '"', contents);
}

void Move::defineDeviceFunction() {
  if ((analysis.company.scripts && scope.name() == "forward") ||
      llvm::any_of(scope.decorators(), [&](const Node &decorator) {
        return isUnder(unit.pathOf(decorator), "torch.jit") && !decorator.text().contains("ignore");
      }))
    refuse("TorchScript may compile this function, and cannot ask for the accelerator");
  if (const Variable *known = scope.lookUp(deviceFunction)) {
    const Scope *function = unit.definitionOf(known);
    if (!known->imported.ends_with((sharedModule + "." + deviceFunction).str()) &&
        !(function && function->node->text().contains("index=None") &&
          function->node->text().contains("current_accelerator")))
      refuse(fmt::format("the fix needs the name `{}`, which the file has for something else",
                         deviceFunction));
    return;
  }
  addDefinition(deviceFunctionText(nameAtTop("torch")));
}

std::string Move::device(StringRef index) {
  if (analysis.isCxx())
    return index.empty() ? deviceType() : fmt::format("c10::Device({}, {})", deviceType(), index);
  if (backend.isXla()) {
    riskNeedingXla();
    if (unit.imports("torch_xla") && llvm::none_of(unit.nodes, [](const Node &node) {
          return node.is(Kind::Import) && node.text().contains("torch_xla") &&
                 !findAround(node, [](const Node &above) { return above.is(Kind::Try, Kind::If); });
        }))
      refuse("the file imports PyTorch/XLA only under a condition, and must work without it");
    return spell("torch_xla", "device") + "()";
  }
  defineDeviceFunction();
  return fmt::format("{}({})", deviceFunction, index);
}

std::string Move::deviceType() {
  return analysis.isCxx()  ? spelled("at::getAccelerator().value_or($kCPU)")
         : backend.isXla() ? literal("xla")
                           : device() + ".type";
}

std::string Move::deviceFrom(const Node &given) {
  if (!given.exists() || given.word() == "None" || backend.isXla())
    return device();
  if (analysis.isCxx())
    return given.isDeclaredNumber() ? device(text(given)) : text(given);
  const bool isDevice = given.is(Kind::String) || among<"device-variables">(given.calleeName()) ||
                        among<"device-variables">(given.lastName());
  if (!isDevice || isDeviceIndex(unit, given) || guessOf(given).is(Type::Number))
    return device(text(given));
  const Variable *variable = unit.variableOf(given);
  if (variable && variable->first && variable->first->up()[1].word() == "None")
    return fmt::format("{0} if {1} is None else {1}", device(), text(given));
  return text(given);
}

std::string Move::ifAvailable(StringRef module, StringRef value, StringRef otherwise) {
  return fmt::format("{} if {}() else {}", value, spell(module, "is_available"), otherwise);
}

std::string Move::processGroup() {
  if (!backend.isXla())
    return fmt::format("{}({})", spell("torch.distributed", "get_default_backend_for_device"),
                       device());
  // Importing it is what registers the backend.
  if (!unit.imports("torch_xla.distributed.xla_backend"))
    addImport("from torch_xla.distributed import xla_backend  # noqa: F401");
  return literal("xla");
}

std::string Move::written(StringRef pattern, const Node &call) {
  std::string result = pattern.str();
  if (pattern.starts_with("torch.") || pattern.starts_with("torch_xla.")) {
    const StringRef path = pattern.take_until([](char c) { return c == '('; });
    std::string name = lastPartOf(path).str();
    substitute(name, "{name}", [&] { return lastPartOf(unit.pathOf(call[0])).str(); });
    result = spell(path.rsplit('.').first, name) + pattern.substr(path.size()).str();
  }
  std::ranges::replace(result, '\'', literal("").front());
  // A device comes first, and any other argument of these functions has a keyword.
  const Node &first = call[1].is(Kind::Keyword) && !call[1].has(Positional) &&
                              !isOneOf(call[1].word(), {"device", "stream"})
                          ? absent()
                          : withoutKeyword(call[1]);
  substitute(result, "{keywords}", [&] {
    const bool takesFirst = pattern.contains("{index}") && first.exists();
    std::string keywords;
    for (const Node &argument : call.children().drop_front(takesFirst ? 2 : 1)) {
      if (!argument.is(Kind::Keyword))
        refuse("its arguments need their keywords");
      keywords += (takesFirst || !keywords.empty() ? ", " : "") + text(argument);
    }
    return keywords;
  });
  substitute(result, "{name}", [&] { return lastPartOf(unit.pathOf(call[0])).str(); });
  substitute(result, "{type}", [&] { return deviceType(); });
  substitute(result, "{device}", [&] { return deviceFrom(first); });
  substitute(result, "{index}", [&] { return first.exists() ? deviceFrom(first) : ""; });
  substitute(result, "{first}", [&] { return text(first); });
  substitute(result, "{arguments}", [&] {
    return llvm::join(llvm::map_range(call.children().drop_front(), std::mem_fn(&Node::text)),
                      ", ");
  });
  return result;
}

void Move::replaceLoosely(const Node &node, const std::string &replacement, bool isChoice) {
  const Node &user = node.up();
  const bool isEnclosed = node.start[-1] == '(' && *node.end() == ')';
  const bool binds =
      user.is(Kind::Binary, Kind::Unary, Kind::Compare, Kind::Splat) ||
      (user.is(Kind::Attribute, Kind::Subscript, Kind::Call) && &user[0] == &node) ||
      (isChoice &&
       user.is(Kind::Not, Kind::Boolean, Kind::Conditional, Kind::ForClause, Kind::IfClause)) ||
      (analysis.isCxx() && user.is(Kind::Not, Kind::Opaque)) || user.is(Kind::String);
  replace(node, binds && !isEnclosed ? "(" + replacement + ")" : replacement);
}

void Move::widenAvailability(const Node &test) {
  const bool isNegated = test.up().is(Kind::Not);
  if (test.is(Kind::Compare) && backend.isXla())
    refuse("PyTorch/XLA counts its devices only once it has started, which must wait for `launch`");
  else if (test.is(Kind::Compare))
    replace(test[0][0], analysis.isCxx() ? "at::accelerator::deviceCount"
                                         : spell("torch.accelerator", "device_count"));
  else if (analysis.isCxx())
    replaceLoosely(isNegated ? test.up() : test, isNegated ? "at::accelerator::deviceCount() == 0"
                                                           : "at::accelerator::deviceCount() > 0");
  else if (backend.isXla())
    replaceLoosely(
        isNegated && test.up().end() == test.end() ? test.up() : test,
        spell("torch_xla.runtime", "device_type") +
            (isNegated && test.up().end() == test.end() ? "() is None" : "() is not None"));
  else
    replace(test[0], spell("torch.accelerator", "is_available"));
}

void Move::widen(const Node &test) {
  risk("a test for CUDA now holds on any accelerator, so the code under it runs there too");
  if (asksAvailability(unit, test))
    return widenAvailability(test);
  const Node *compared = test.is(Kind::Call) ? &test[1] : comparedIn(test);
  if (analysis.isCxx()) {
    refuse("the test for CUDA around it must change too");
  } else if (test.is(Kind::Attribute)) {
    const bool isNegated = test.up().is(Kind::Not) && test.up().end() == test.end();
    replaceLoosely(isNegated ? test.up() : test,
                   fmt::format("{}{}.is_cpu", isNegated ? "" : "not ", operand(test[0])));
  } else if (compared->word() == "nccl") {
    replace(*compared, processGroup());
  } else if (compared->word() != "cuda") {
    refuse("the test around it asks for one GPU among several");
  } else if (backend.isXla() ||
             (compared->up().is(Kind::Tuple, Kind::List) &&
              namesAny(compared->up(), [](StringRef word) { return word == "cpu"; }))) {
    replace(*compared, deviceType());
  } else {
    widenComparison(test, *compared);
  }
}

/// It comes to ask for no CPU, since the accelerator's type is the CPU's where there is none.
void Move::widenComparison(const Node &test, const Node &compared) {
  if (test.is(Kind::Call))
    return replaceLoosely(test, fmt::format("not {}({})", text(test[0]), literal("cpu")));
  const bool holds = isOneOf(test.word(), {"==", "in"});
  const Node &subject = test[test[0].contains(compared) ? 1 : 0];
  const std::string type =
      operand(subject) + (compared.up().calleeName() == "device" ? ".type" : "");
  const std::set<StringRef> others = otherKindsBeside(test);
  if (&compared == &test[0] && test.word().ends_with("in"))
    replace(test, fmt::format("{} {} {}", literal("cpu"), holds ? "not in" : "in", type));
  else if (others.size() == 1)
    replace(test, fmt::format("{} {} {}", type, holds ? "!=" : "==", literal("cpu")));
  else
    replace(test, fmt::format("{} {} ({})", type, holds ? "not in" : "in",
                              llvm::join(llvm::map_range(
                                             others, [&](StringRef kind) { return literal(kind); }),
                                         ", ")));
}

void Move::guard(const Node &statement) {
  const std::string available = spell("torch.accelerator", "is_available") + "()";
  const Node &block = statement.up();
  // Linters would have two conditions with nothing between them joined.
  if (const Node &branch = block.up();
      block.count == 1 && branch.is(Kind::If) && !branch[2].exists() &&
      !branch[0].is(Kind::Conditional, Kind::Assign) && branch[0].word() != "or")
    return insert(branch[0].end(), " and " + available);
  const std::string line = newLineAt(statement);
  insert(statement.start, fmt::format("if {}:{}{}", available, line, indentationStep(statement)));
}

} // namespace tidy::source
