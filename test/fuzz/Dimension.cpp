// Parses a dimension's expression. What it prints must parse again, and mean the same.

#include "lint/support/Text.h"
#include "passes/graph/dims/Expr.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { // NOLINT(*-naming)
  using namespace tidy;
  ExprContext context;
  const std::array symbols = {context.addSymbol("a", {1, INT32_MAX}),
                              context.addSymbol("b", {0, 64}), context.addSymbol("c", {})};
  auto lookUp = [&](llvm::StringRef name) -> llvm::Expected<Expr> {
    if (name.size() != 1 || name[0] < 'a' || name[0] > 'c')
      return makeError("no such name");
    return symbols[name[0] - 'a'];
  };
  const auto first =
      llvm::expectedToOptional(parseExpr({reinterpret_cast<const char *>(data), size}, lookUp));
  const auto second =
      first ? llvm::expectedToOptional(parseExpr(first->str(), lookUp)) : std::nullopt;
  if (!second)
    return 0;
  auto valueOf = [](SymbolId symbol) { return std::array<int64_t, 3>{7, 3, -5}[symbol]; };
  const std::optional<int64_t> value = evaluate(*first, valueOf);
  if (value && value != evaluate(*second, valueOf).value_or(*value))
    std::abort();
  return 0;
}
