#include "driver/graph/Buckets.h"

#include "fixits/graph/PendingFile.h"
#include "lint/support/Files.h"
#include "lint/support/JsonFile.h"
#include "lint/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <filesystem>
#include <set>

namespace tidy {
namespace {

constexpr size_t maxBuckets = 256;
constexpr int64_t manifestFormat = 1;

std::string substituted(llvm::StringRef path, const std::string &name, const std::string &value) {
  return llvm::join(llvm::split(path, "{" + name + "}"), value);
}

/// `m-{seq}.onnx` gives `m-manifest.json`, in the first folder whose name has no placeholder.
std::string manifestPathOf(llvm::StringRef pattern, const std::string &firstPlaceholder) {
  return pattern.split(firstPlaceholder).first.str() + "manifest.json";
}

/// The absolute paths that a manifest lists. Empty unless `pattern` would give each of them.
llvm::StringSet<> modelsListedIn(llvm::StringRef manifest, llvm::StringRef pattern) {
  const auto root = llvm::sys::fs::is_regular_file(manifest)
                        ? llvm::expectedToOptional(readJsonFile(manifest))
                        : std::nullopt;
  const llvm::json::Object *object = root ? root->getAsObject() : nullptr;
  if (!object || object->getInteger("schema") != manifestFormat || !object->getArray("models"))
    return {};
  llvm::StringSet<> models;
  for (const llvm::json::Value &entry : *object->getArray("models")) {
    const llvm::json::Object *model = entry.getAsObject();
    if (!model || !model->getString("path") || !model->getObject("pad"))
      return {};
    std::string expected = pattern.str();
    for (const auto &[name, size] : *model->getObject("pad"))
      expected = substituted(expected, name.str(), std::to_string(size.getAsInteger().value_or(0)));
    if (validUtf8(absolutePath(expected)) !=
        validUtf8(absolutePath(pathBeside(manifest, *model->getString("path")))))
      return {};
    models.insert(absolutePath(expected));
  }
  return models;
}

} // namespace

llvm::Expected<BucketPlan> planBuckets(const Options &options) {
  BucketPlan plan{{{options.output, options.pins}}};
  plan.buckets.front().tailPath = options.hostTail.value_or("");
  size_t firstPlace = std::string::npos;
  for (auto [index, pin] : llvm::enumerate(options.pins.pins)) {
    if (pin.kind != Pins::Pad)
      continue;
    std::set<int64_t> sizes;
    for (llvm::StringRef word : llvm::split(pin.value, ',')) {
      int64_t size = 0;
      if (word.trim().getAsInteger(10, size) || size < 1 || size > INT32_MAX)
        return makeError("{}: `{}` is not a size from 1 to {}", pin.spelling(), word, INT32_MAX);
      sizes.insert(size);
    }
    const std::string placeholder = "{" + pin.name + "}";
    const size_t place = options.output.find(placeholder);
    if (sizes.size() > 1 && place == std::string::npos)
      return makeError("{} gives several models, so `-o` needs `{}` in it, as in `-o {}`",
                       pin.spelling(), placeholder, shellWord("model-" + placeholder + ".onnx"));
    if (sizes.size() > 1 && options.hostTail &&
        !llvm::StringRef(*options.hostTail).contains(placeholder))
      return makeError(
          "{} gives several models, so `--host-tail` needs `{}` in it, as in `--host-tail {}`",
          pin.spelling(), placeholder, shellWord("tail-" + placeholder + ".onnx"));
    if (plan.buckets.size() * sizes.size() > maxBuckets)
      return makeError("`--pad` asks for more than {} models", maxBuckets);
    if (place < firstPlace)
      plan.manifestPath = manifestPathOf(options.output, placeholder);
    firstPlace = std::min(firstPlace, place);

    std::vector<Bucket> more;
    for (const Bucket &bucket : plan.buckets) {
      int64_t smaller = 0;
      for (int64_t size : sizes) {
        Bucket &next = more.emplace_back(bucket);
        next.pins.pins[index].value = std::to_string(size);
        next.path = substituted(next.path, pin.name, std::to_string(size));
        next.tailPath = substituted(next.tailPath, pin.name, std::to_string(size));
        next.typical.emplace_back(pin.name, (std::exchange(smaller, size) + size + 1) / 2);
      }
    }
    plan.buckets = std::move(more);
  }
  if (plan.buckets.size() == 1)
    plan.manifestPath.clear();
  llvm::StringSet<> paths;
  for (const Bucket &bucket : plan.buckets)
    if (!paths.insert(bucket.path).second)
      return makeError(
          "two models would both be written to {}; put something between the placeholders",
          bucket.path);
  return plan;
}

std::vector<Output> BucketPlan::outputs(llvm::StringRef pattern, bool haveWeights) const {
  const llvm::StringSet<> earlier = modelsListedIn(manifestPath, pattern);
  std::vector<Output> all;
  for (const Bucket &bucket : buckets) {
    all.push_back({Output::Model, bucket.path, earlier.contains(absolutePath(bucket.path))});
    if (haveWeights)
      all.push_back({Output::Weights, PendingFile::weightsPathOf(realPath(bucket.path))});
    if (bucket.tailPath.empty())
      continue;
    all.push_back({Output::Model, bucket.tailPath, false, "--host-tail"});
    if (haveWeights)
      all.push_back({Output::Weights, PendingFile::weightsPathOf(realPath(bucket.tailPath)), false,
                     "--host-tail"});
  }
  if (!manifestPath.empty())
    all.push_back({Output::Manifest, manifestPath, !earlier.empty()});
  return all;
}

std::string BucketPlan::manifest() const {
  std::string text;
  llvm::raw_string_ostream out(text);
  llvm::json::OStream json(out, 2);
  const std::filesystem::path folder =
      std::filesystem::path(absolutePath(manifestPath)).parent_path();
  auto fromFolder = [&](const std::string &path) {
    return validUtf8(std::filesystem::path(absolutePath(path)).lexically_relative(folder).string());
  };
  json.object([&] {
    json.attribute("schema", manifestFormat);
    json.attributeArray("models", [&] {
      for (const Bucket &bucket : buckets) {
        json.object([&] {
          json.attribute("path", fromFolder(bucket.path));
          if (!bucket.tailPath.empty())
            json.attribute("tail", fromFolder(bucket.tailPath));
          json.attributeObject("pad", [&] {
            for (const Pins::Pin &pin : bucket.pins.pins)
              if (pin.kind == Pins::Pad)
                json.attribute(validUtf8(pin.name), std::stoll(pin.value));
          });
        });
      }
    });
  });
  return text + "\n";
}

} // namespace tidy
