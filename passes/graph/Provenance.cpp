#include "passes/graph/Provenance.h"

#include "graph_ir/Recorded.h"
#include "onnx_import/ModelFile.h"
#include "passes/graph/Inliner.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

/// PyTorch's own frames and generated code say nothing that the user can act on.
bool isFramework(llvm::StringRef path) {
  std::string portable = path.str();
  llvm::replace(portable, '\\', '/');
  llvm::StringRef normal = portable;
  return normal.starts_with("<") || normal.starts_with("torch/") ||
         normal.contains("-packages/torch/") || normal.contains("/torch/nn/") ||
         normal.contains("/torch/_") || normal.contains("/torch/onnx/") ||
         normal.contains("/torch/jit/");
}

/// The dynamo exporter: `File "PATH", line 5, in forward` and then the code, outermost first.
std::optional<SourceLine> parseTraceback(llvm::StringRef trace) {
  std::optional<SourceLine> innermost;
  bool expectsCode = false;
  for (llvm::StringRef line : llvm::split(trace, '\n')) {
    line = line.trim();
    if (!line.consume_front("File \"")) {
      if (std::exchange(expectsCode, false))
        innermost->text = line;
      continue;
    }
    auto [path, rest] = line.rsplit("\", line ");
    unsigned number = 0;
    expectsCode = !rest.consumeInteger(10, number) && !isFramework(path);
    if (expectsCode)
      innermost = {path.str(), number};
  }
  return innermost;
}

/// The TorchScript exporter with `verbose=True`: `PATH(5): forward`, innermost first.
std::optional<SourceLine> parseDocString(llvm::StringRef doc) {
  for (llvm::StringRef line : llvm::split(doc, '\n')) {
    auto [path, digits] = line.rsplit("): ").first.rsplit('(');
    unsigned number = 0;
    if (line.contains("): ") && !digits.getAsInteger(10, number) && !isFramework(path.trim()))
      return SourceLine{path.trim().str(), number};
  }
  return std::nullopt;
}

/// `['', 'layers.0', 'layers.0.attn', 'nonzero']`: each module by its full name, then the call.
std::string moduleFromScopes(llvm::StringRef scopes) {
  llvm::SmallVector<llvm::StringRef> parts;
  scopes.split(parts, '\'');
  return parts.size() >= 5 ? parts[parts.size() - 4].str() : "";
}

/// `/layers/layers.0/attn/Gemm`, where a list's name is repeated in those of its members.
std::string moduleFromName(llvm::StringRef name) {
  llvm::SmallVector<llvm::StringRef> scopes;
  name.split(scopes, '/', -1, /*KeepEmpty=*/false);
  llvm::SmallVector<llvm::StringRef> kept;
  for (llvm::StringRef scope : llvm::ArrayRef(scopes).drop_back(scopes.empty() ? 0 : 1)) {
    if (!kept.empty() && scope.starts_with(kept.back().str() + "."))
      kept.pop_back();
    kept.push_back(scope);
  }
  return llvm::join(kept, ".");
}

/// What the layers of a stack have in common: the name without its index.
std::string withoutIndices(llvm::StringRef module) {
  std::string result;
  while (!module.empty()) {
    bool isSeparator = module.front() == '.' || module.front() == '_';
    size_t digits = isSeparator ? module.drop_front().take_while(llvm::isDigit).size() : 0;
    if (digits == 0)
      result += module.front();
    module = module.drop_front(digits + 1);
  }
  return result;
}

/// Within a subgraph the trace is mostly of generated code, and the line around it is the nearest.
NodeOrigin recordedOriginOf(ir::NodeOp node) {
  auto textAt = [](ir::NodeOp op, llvm::StringRef mark) {
    return cast<mlir::StringAttr>(op->getDiscardableAttr(mark)).getValue();
  };
  NodeOrigin origin{.module = textAt(node, ir::moduleMark).str()};
  for (; node && !origin.source; node = node->getParentOfType<ir::NodeOp>())
    origin.source = parseTraceback(textAt(node, ir::traceMark));
  if (origin.source)
    origin.repeatKey = fmt::format("{}:{}", origin.source->path, origin.source->line);
  return origin;
}

/// What a value is computed from, across the edges of subgraphs.
llvm::SmallVector<mlir::Value> sourcesOf(mlir::Value value) {
  llvm::SmallVector<mlir::Value> sources;
  auto argument = dyn_cast<mlir::BlockArgument>(value);
  auto node = dyn_cast<ir::NodeOp>(argument ? argument.getOwner()->getParentOp()->getParentOp()
                                            : value.getDefiningOp());
  if (!node || node.is("Shape") || node.is("Size"))
    return sources;
  llvm::append_range(sources, node.getInputs());
  for (unsigned region = 0; region < node->getNumRegions(); ++region)
    llvm::append_range(sources, node.getSubgraph(region).getYielded());
  return sources;
}

} // namespace

NodeOrigin originOf(ir::NodeOp node) {
  if (ir::isAten(node))
    return recordedOriginOf(node);
  NodeMetadata metadata = metadataOf(node);
  NodeOrigin origin;
  origin.source = parseTraceback(metadata.properties.lookup("pkg.torch.onnx.stack_trace"));
  if (!origin.source)
    origin.source = parseDocString(metadata.docString);
  auto inlinedFrom =
      dyn_cast_if_present<mlir::StringAttr>(node->getDiscardableAttr(inlinedFromMark));
  llvm::StringRef name = node.getNodeName();
  origin.module = moduleFromScopes(metadata.properties.lookup("pkg.torch.onnx.name_scopes"));
  if (origin.module.empty() && !inlinedFrom)
    origin.module = moduleFromName(name);

  if (origin.source)
    origin.repeatKey = fmt::format("{}:{}", origin.source->path, origin.source->line);
  else if (inlinedFrom)
    origin.repeatKey = inlinedFrom.str();
  else if (!origin.module.empty() && name.contains('/'))
    origin.repeatKey = withoutIndices(origin.module + "/" + name.rsplit('/').second.str());
  return origin;
}

Lineage traceBack(const ShapeAnalysis &analysis, llvm::ArrayRef<mlir::Value> values,
                  llvm::function_ref<bool(const Fact &)> follow) {
  constexpr size_t maxVisited = 2000;
  Lineage lineage;
  std::vector<mlir::Value> queue;
  llvm::DenseMap<mlir::Value, mlir::Value> reachedFrom;
  for (mlir::Value value : values)
    if (reachedFrom.try_emplace(value).second)
      queue.push_back(value);
  size_t next = 0;
  for (; next < queue.size() && next < maxVisited; ++next) {
    const mlir::Value current = queue[next];
    bool isRoot = true;
    for (mlir::Value source : sourcesOf(current)) {
      const Fact *fact = analysis.factOf(source);
      if (!fact || !follow(*fact))
        continue;
      isRoot = false;
      if (reachedFrom.try_emplace(source, current).second)
        queue.push_back(source);
    }
    if (isRoot)
      lineage.roots.push_back(current);
  }
  for (mlir::Value step = lineage.roots.empty() ? values.front() : lineage.roots.front(); step;
       step = reachedFrom[step])
    lineage.path.push_back(step);
  if (next < queue.size())
    lineage.roots.clear();
  return lineage;
}

} // namespace tidy
