// Which rewrites are tried for an event, and in what order.
#include "fixits/source/Conditions.h"
#include "fixits/source/Rewrites.h"

namespace tidy::source {
namespace {

/// The first that has edits, or else the first reason.
Fix firstOf(std::initializer_list<llvm::function_ref<Fix()>> rewrites) {
  Fix refusal;
  for (const auto &rewrite : rewrites) {
    Fix fix = rewrite();
    if (fix.isAutomatic())
      return fix;
    if (refusal.reason.empty())
      refusal = fix;
  }
  return refusal;
}

/// The `if`, the conditional or the `assert` whose condition holds the node; else an absent node.
const Node &testAround(const Node &node) {
  const Node *test = findAround(node, [&](const Node &above) {
    return above.is(Kind::If, Kind::Conditional, Kind::Assert) && above[0].contains(node);
  });
  return test ? *test : absent();
}

Fix fixForTest(const Analysis &analysis, const Node &test, Purpose purpose) {
  if (!test.is(Kind::If, Kind::Conditional, Kind::Assert))
    return {};
  Fix fix = firstOf({[&] { return assertOnDevice(analysis, test, purpose); },
                     [&] { return dropEmptyTest(analysis, test); },
                     [&] { return selectWithWhere(analysis, test, purpose); }});
  if (fix.isAutomatic() || !purpose.isOnlyTraced())
    return fix;
  return firstOf({[&] { return testRateFirst(analysis, test[0]); }, [&] { return fix; }});
}

/// A read that only sets a flag goes with the test of that flag.
Fix fixForFlag(const Analysis &analysis, const Node &read, Purpose purpose) {
  const FixBuilder fix(analysis, read);
  const Variable *flag = fix.localOf(statementOf(read)[0][0]);
  const Node &use = flag ? *fix.usesOf(*flag).back() : absent();
  const Node *test = testOfFlag(fix, use);
  return test && test->contains(read) ? fixForTest(analysis, testAround(use), purpose) : Fix();
}

Fix fixForMessage(const Analysis &analysis, const Occurrence &event, Purpose purpose) {
  return purpose.isOnlyTraced() ? guardLogging(analysis, *event.at) : Fix();
}

Fix fixForRead(const Analysis &analysis, const Occurrence &read, Purpose purpose) {
  const Node &test = testAround(*read.at);
  return firstOf(
      {[&] { return test.is(Kind::Assert) ? assertOnDevice(analysis, test, purpose) : Fix(); },
       [&] { return fixForMessage(analysis, read, purpose); },
       [&] { return totalOnDevice(analysis, read, purpose); },
       [&] { return keepScalarOnDevice(analysis, read); },
       [&] { return readOnlyWhenUsed(analysis, read); },
       [&] { return queueOnDevice(analysis, read); },
       [&] { return readAtOnce(analysis, *read.at, purpose); },
       [&] { return fixForFlag(analysis, *read.at, purpose); },
       [&] { return test.is(Kind::If) ? assertOnDevice(analysis, test, purpose) : Fix(); },
       [] { return Fix::refused("the code that follows needs the value on the host"); }});
}

Fix fixForBreak(const Analysis &analysis, const Occurrence &event, Purpose purpose) {
  const StringRef form = event.name;
  if (form.starts_with("branch-on-"))
    return fixForTest(analysis,
                      event.at->is(Kind::If, Kind::Conditional) && event.at != event.about
                          ? *event.at
                          : testAround(*event.at),
                      purpose);
  if (form == "distribution-validated")
    return skipValidation(analysis, event);
  if (isOneOf(form, {"legacy-variable", "deepcopy-of-tensor"}))
    return useTensorMethod(analysis, event);
  return firstOf({[&] { return fixForMessage(analysis, event, purpose); },
                  [&] { return computeInPython(analysis, *event.at); },
                  [&] { return keepScalarOnDevice(analysis, event); },
                  [&] { return assertOnDevice(analysis, testAround(*event.at), purpose); }});
}

Fix fixForUpload(const Analysis &analysis, const Occurrence &upload) {
  return firstOf({[&] { return makeOnDevice(analysis, upload); },
                  [&] { return sliceForList(analysis, upload); },
                  [&] { return keepAsBuffer(analysis, upload); }});
}

bool isScripted(const Node &node) {
  return findAround(node, [](const Node &above) {
    return above.is(Kind::Function, Kind::Class) &&
           llvm::any_of(above.decorators(), [](const Node &each) {
             return isOneOf(each.lastName(), {"script", "script_method"});
           });
  });
}

} // namespace

Fix fixFor(const Analysis &analysis, const Occurrence &event, Purpose purpose) {
  if (event.framework == Framework::Jax && event.what == Event::Branch && event.reach.isTraced)
    return selectInJax(analysis, *event.at);
  if (event.framework != Framework::Torch)
    return {};
  if (isScripted(*event.at))
    return Fix::refused("the code is compiled by TorchScript, which may not take the rewrite");
  switch (event.what) {
  case Event::Read:
    return fixForRead(analysis, event, purpose);
  case Event::Copy:
    return firstOf({[&] { return fixForMessage(analysis, event, purpose); },
                    [&] { return computeInPython(analysis, *event.at); },
                    [&] { return queueOnDevice(analysis, event); }});
  case Event::Print:
    return fixForMessage(analysis, event, purpose);
  case Event::TensorIndex:
    return indexOnDevice(analysis, event);
  case Event::HiddenWait:
    return checkOnDevice(analysis, event, purpose);
  case Event::Validation:
    return skipValidation(analysis, event);
  case Event::Branch:
    return firstOf({[&] { return fixForTest(analysis, *event.at, purpose); },
                    [&] {
                      const Node &read = analysis.program.nodeAt(event.origin);
                      return event.about->exists() && event.origin.module == event.node.module &&
                                     event.about->contains(read)
                                 ? readAtOnce(analysis, read, purpose)
                                 : Fix();
                    }});
  case Event::DataShaped:
    // These rewrites are written in PyTorch's terms.
    if (isUnder(event.name, "keras"))
      return {};
    return firstOf(
        {[&] { return stateSize(analysis, event); }, [&] { return maskInPlace(analysis, event); }});
  case Event::MaskedRead:
  case Event::MaskedWrite:
  case Event::MaskedFill:
    return maskInPlace(analysis, event);
  case Event::Sized:
    return maskSlice(analysis, event);
  case Event::Upload:
    return fixForUpload(analysis, event);
  case Event::Break:
    return fixForBreak(analysis, event, purpose);
  case Event::Rebound:
    return copyInPlace(analysis, event);
  case Event::Update:
    return makeCapturable(analysis, event);
  default:
    return {};
  }
}

} // namespace tidy::source
