#include "onnx_import/Schema.h"

#include <algorithm>
#include <array>

namespace tidy {
namespace {

// Defines `schemas`, sorted by domain, name and version.
#include "onnx_import/Schemas.inc"

/// Not taken from the library: a new version of an operator may change its shapes, so each of these
/// is raised only once the rules follow it.
constexpr auto newestOpsets = std::to_array<std::pair<std::string_view, int64_t>>(
    {{"", 29}, {"ai.onnx.ml", 5}, {"ai.onnx.preview", 1}, {"ai.onnx.preview.training", 1}});

} // namespace

llvm::ArrayRef<Schema> allSchemas() { return schemas; }

llvm::ArrayRef<Schema> versionsOf(llvm::StringRef domain, llvm::StringRef name) {
  auto versions = std::ranges::equal_range(
      schemas, std::pair<std::string_view, std::string_view>(domain, name), {},
      [](const Schema &schema) { return std::pair(schema.domain, schema.name); });
  return {versions.begin(), versions.end()};
}

const Schema *findSchema(llvm::StringRef domain, llvm::StringRef name, int64_t opset) {
  const llvm::ArrayRef<Schema> versions = versionsOf(domain, name);
  if (versions.empty())
    return nullptr;
  const Schema *selected = &versions.front();
  for (const Schema &schema : versions)
    if (schema.sinceVersion <= opset)
      selected = &schema;
  return selected;
}

int64_t newestOpset(llvm::StringRef domain) {
  for (auto [name, version] : newestOpsets)
    if (domain == llvm::StringRef(name))
      return version;
  return 0;
}

} // namespace tidy
