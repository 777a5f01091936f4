#include "fixits/graph/pad/BoundWatch.h"

#include "llvm/Support/SaveAndRestore.h"

namespace tidy {

void BoundWatch::testNewSizes(Wire guard) {
  std::erase_if(pending, [&](const SizeLimit &limit) {
    if (!builder.sizeValues.knows(limit.size))
      return false;
    tests.push_back({limit, guard & (builder.sizeValues.trueValueOf(limit.size) > limit.most)});
    return true;
  });
}

Wire BoundWatch::inside(llvm::function_ref<void()> build) {
  const llvm::SaveAndRestore outerTests(tests, {});
  const llvm::SaveAndRestore outerPending(pending);
  build();
  return isExceeded([](const SizeLimit &) { return false; });
}

Wire BoundWatch::isExceeded(llvm::function_ref<bool(const SizeLimit &)> isShown) const {
  Wire any;
  for (const Test &test : tests)
    if (!test.limit || !isShown(*test.limit))
      any = any ? any | test.isExceeded : test.isExceeded;
  return any;
}

} // namespace tidy
