#include "graph_ir/Recorded.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy::ir {
namespace {

constexpr llvm::StringRef symbolsMark = "aten.symbols";

} // namespace

RecordedSymbols::RecordedSymbols(GraphOp graph)
    : table(dyn_cast_if_present<mlir::DictionaryAttr>(graph->getDiscardableAttr(symbolsMark))) {}

void RecordedSymbols::attach(GraphOp graph, llvm::ArrayRef<RecordedSymbol> symbols) {
  mlir::Builder builder(graph.getContext());
  llvm::SmallVector<mlir::NamedAttribute> entries;
  for (const auto &[name, low, high, example, isFromData] : symbols)
    entries.emplace_back(name,
                         builder.getDenseI64ArrayAttr({low, high, example, isFromData ? 1 : 0}));
  graph->setDiscardableAttr(symbolsMark, builder.getDictionaryAttr(entries));
}

std::optional<RecordedSymbol> RecordedSymbols::find(llvm::StringRef name) const {
  const std::optional<mlir::NamedAttribute> entry = table ? table.getNamed(name) : std::nullopt;
  if (!entry)
    return std::nullopt;
  const llvm::ArrayRef<int64_t> fields = cast<mlir::DenseI64ArrayAttr>(entry->getValue());
  return RecordedSymbol{entry->getName(), fields[0], fields[1], fields[2], fields[3] != 0};
}

llvm::SmallVector<RecordedSymbol, 2> RecordedSymbols::in(llvm::StringRef formula) const {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(formula, words, " ()+-*/%,");
  llvm::SmallVector<RecordedSymbol, 2> found;
  for (llvm::StringRef word : words)
    if (const std::optional<RecordedSymbol> symbol = find(word);
        symbol &&
        llvm::none_of(found, [&](const RecordedSymbol &each) { return each.name == word; }))
      found.push_back(*symbol);
  return found;
}

} // namespace tidy::ir
