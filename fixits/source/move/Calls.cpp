// Calls and arguments that a backend does not take, by what their limits say stands in.
#include "fixits/source/move/Move.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

/// The name of a class in a declaration, with its namespaces; empty if it is not written there.
StringRef typeBefore(const Node &value, StringRef name) {
  const Node &statement = statementOf(value);
  const StringRef head(statement.start, std::max(value.start, statement.start) - statement.start);
  const size_t at = head.find(name);
  if (at == StringRef::npos)
    return "";
  const StringRef spaces = head.take_front(at).rtrim("abcdefghijklmnopqrstuvwxyz0123456789_:");
  return head.slice(spaces.size(), at + name.size());
}

/// A stream that may reach a kernel or a library of NVIDIA's must stay one of CUDA's.
bool onlyOrdersWork(const Node &stream) {
  const Node *value = &stream;
  while (value->up().is(Kind::Convert) ||
         (value->up().calleeName() == "generic" && value->up().text() == stream.text()))
    value = &value->up();
  const Node &user = value->up();
  return user.calleeName().ends_with("StreamGuard") ||
         user.calleeName() == "setCurrentCUDAStream" || user.text().ends_with("synchronize()");
}

/// Whether the file gives -1 to an option or a variable of this name, and does not test for that.
bool mayBeNegative(const Unit &unit, const Node &index) {
  return !findAround(index, [&](const Node &above) {
    return above.is(Kind::If) && mentions(above[0], index);
  }) && llvm::any_of(unit.nodes, [&](const Node &value) {
    if (!value.is(Kind::Unary) || literalNumber(value) != -1)
      return false;
    std::string name = (userOf(value).is(Kind::Call) ? userOf(value)[1].word() : nameGivenTo(value))
                           .ltrim('-')
                           .lower();
    std::ranges::replace(name, '-', '_');
    return !name.empty() && name == index.lastName().lower();
  });
}

void replaceCxxCall(Move &fix, const Node &call, const Limit &limit) {
  const StringRef name = call.calleeName();
  if (name.ends_with("Guard")) {
    const StringRef declared = typeBefore(call, name);
    if (declared.empty() || call.count != 2) {
      fix.refuse("the guard is not declared with its one argument");
      return;
    }
    if (const Variable *own = fix.unit.variableOf(statementOf(call)[0][0]);
        own && fix.usesOf(*own).size() > 1)
      fix.refuse("the guard's methods are not all those of the generic one");
    fix.replaceText(declared, limit.instead);
    if (call[1].isDeclaredNumber())
      fix.replace(call[1], fix.deviceFrom(call[1]));
    if (name.ends_with("StreamGuard"))
      fix.includeBeside("c10/core/StreamGuard.h", "cuda/CUDAGuard.h");
    return;
  }
  if (name == "getCurrentCUDAStream") {
    const Variable *holder = fix.unit.variableOf(statementOf(call)[0][0]);
    if (!onlyOrdersWork(call) &&
        !(holder && holder->first && statementOf(call).contains(*holder->first) &&
          llvm::all_of(fix.usesOf(*holder), [&](const Node *use) {
            return use == holder->first || onlyOrdersWork(*use);
          })))
      fix.refuse("the stream may go to code that is written for CUDA");
    if (const StringRef declared = typeBefore(call, "CUDAStream"); !declared.empty())
      fix.replaceText(declared, "c10::Stream");
  }
  // Where CUDA's function takes the current device by default, the generic one must be told.
  std::string pattern = limit.instead;
  if (const size_t at = pattern.find("{index}"); at != std::string::npos)
    pattern.replace(at, StringRef("{index}").size(),
                    call.count > 1 ? "{first}" : "at::accelerator::getDeviceIndex()");
  fix.replace(call, fix.written(pattern, call));
}

} // namespace

void replaceCall(Move &fix, const Node &call, const Limit &limit) {
  const std::string &pattern = fix.backend.counterpartOf(limit);
  const Node &statement = call.up();
  const bool isStatement = statement.is(Kind::Statement) && statement.count == 1;
  if (!limit.elsewhere.empty()) {
    fix.replaceLoosely(
        call, fix.ifAvailable("torch.cuda", fix.text(call), fix.written(limit.elsewhere, call)),
        /*isChoice=*/true);
  } else if (pattern.empty()) {
    fix.refuse("nothing takes its place as it stands");
  } else if (call.hasSplat()) {
    fix.refuse("the arguments are not all written out");
  } else if (fix.analysis.isCxx()) {
    replaceCxxCall(fix, call, limit);
  } else if (pattern == dropped) {
    if (!isStatement)
      fix.refuse("its result is used");
    fix.removeLine(statement);
  } else if (call.calleeName() == "set_device" && mayBeNegative(fix.unit, call[1])) {
    fix.refuse("the number may be -1, for which CUDA's function does nothing; test for that first");
  } else if (call.calleeName() == "device_count" && call.up().word() == "%" &&
             &call.up()[1] == &call) {
    // A CPU counts as none.
    fix.replace(call, fix.spelled("@max({}, 1)", fix.written(pattern, call)));
  } else if (pattern == "{first}" && !call.up().is(Kind::With)) {
    fix.refuse("it is not entered on the spot");
  } else {
    const std::string replacement = fix.written(pattern, call);
    const bool mayLackDevice =
        limit.needsDevice && !fix.backend.isXla() && !fix.analysis.isUnderAcceleratorTest(call);
    if (mayLackDevice && isStatement)
      fix.guard(statement);
    if (mayLackDevice && !isStatement && !limit.withoutDevice.empty())
      fix.replaceLoosely(call,
                         fix.ifAvailable("torch.accelerator", replacement, limit.withoutDevice),
                         /*isChoice=*/true);
    else
      fix.replace(call, replacement);
  }
}

Fix moveCall(const Analysis &analysis, const Node &call, const Limit &limit,
             const FrameworkFacts &backend) {
  if (limit.instead.empty() && limit.onXla.empty() && limit.elsewhere.empty())
    return {};
  Move fix(analysis, call, backend);
  replaceCall(fix, call, limit);
  fix.risk("it now acts on the machine's accelerator, which need not be a GPU");
  const bool goes = backend.counterpartOf(limit) == dropped;
  return fix.finish(goes                       ? "remove it"
                    : !limit.elsewhere.empty() ? "ask only on CUDA"
                                               : "use the function that every accelerator has");
}

Fix moveArgument(const Analysis &analysis, const Node &call, const Node &value, const Limit &limit,
                 const FrameworkFacts &backend) {
  const std::string &pattern = limit.instead;
  if (pattern.empty() && limit.newArgument.empty())
    return {};
  Move fix(analysis, call, backend);
  fix.risk("the setting changes on a GPU too");
  if (!limit.newArgument.empty()) {
    if (call.argument(-1, limit.newArgument).exists() || call.hasSplat())
      return fix.refuse(fmt::format("`{}` may be given already", limit.newArgument));
    fix.replaceText(value.up().text().take_front(value.up().word().size()), limit.newArgument);
    return fix.finish(fmt::format("pass it as `{}`", limit.newArgument));
  }
  if (pattern == dropped) {
    fix.removeArguments(call, {&value});
    return fix.finish("leave it out");
  }
  const std::string given = fix.written(pattern, call);
  if (value.exists())
    fix.replace(value, given);
  else
    fix.setArgument(call, -1, limit.arguments.words.begin()->first(), given);
  return fix.finish(fmt::format("pass `{}`", given));
}

Fix removeSeed(const Analysis &analysis, const Node &call) {
  FixBuilder fix(analysis, call);
  fix.risk("a random number that is drawn between the two calls is no longer drawn again");
  fix.removeLine(call.up());
  return fix.finish("remove it");
}

Fix removeImports(const Analysis &analysis, const Node &statement, ArrayRef<const Node *> items) {
  FixBuilder fix(analysis, statement);
  fix.risk("code outside the project may take the name from this file");
  if (items.size() + 1 == statement.count)
    fix.removeLine(statement);
  else
    fix.removeArguments(statement, items);
  return fix.finish("remove it");
}

Fix moveProcessGroup(const Analysis &analysis, const Node &anchor, const FrameworkFacts &backend) {
  Move fix(analysis, anchor, backend);
  const Node &call = anchor.is(Kind::Call) ? anchor : userOf(anchor);
  for (const Node *test : analysis.cudaTests().guarding(anchor))
    fix.widen(*test);
  if (anchor.is(Kind::String) && anchor.word().contains(':'))
    return fix.refuse("it names a backend for each type of device");
  if (anchor.up().is(Kind::Parameter) && !backend.isXla())
    return fix.refuse(
        "a default is worked out on import; make it `None`, and choose in the function");
  if (&call == &anchor)
    fix.setArgument(call, 0, "backend", fix.processGroup());
  else
    fix.replace(anchor, fix.processGroup());
  if (!backend.isXla()) {
    fix.risk("it is NCCL on a GPU and Gloo on a CPU, and takes tensors only from that device");
    return fix.finish("use the backend of the machine's accelerator");
  }
  fix.risk("ranks and addresses now come from the XLA runtime, so start with `torch_xla.launch` or "
           "`torchrun`");
  if (call.calleeName() == "init_process_group")
    fix.setArgument(call, 1, "init_method", fix.literal("xla://"));
  return fix.finish("use the `xla` backend");
}

} // namespace tidy::source
