#include "lint/Target.h"

#include "lint/TargetFile.h"
#include "lint/Text.h"

#include "llvm/ADT/STLExtras.h"

namespace tidy {
namespace {

constexpr llvm::StringRef chipFolder = "targets/chips";
constexpr llvm::StringRef stackFolder = "targets/stacks";

OperatorVerdict lookUp(const Stack &stack, llvm::StringRef name, Support fallback) {
  auto found = stack.listOf.find(name);
  if (found == stack.listOf.end())
    return {fallback};
  const OperatorList &list = stack.lists[found->second];
  return {list.support, &list};
}

/// Empty where the condition reads a rank that is not known.
std::optional<bool> matches(const BridgeEntry &entry, const OperatorUse &use) {
  for (const auto &[name, allowed] : entry.attributes) {
    std::optional<std::string> value = use.attribute(name);
    if (!value || !llvm::is_contained(allowed, *value))
      return false;
  }
  if (!entry.rank)
    return true;
  if (!use.rank)
    return std::nullopt;
  return entry.rank->first <= *use.rank && *use.rank <= entry.rank->second;
}

/// Nothing says which candidate the program calls, so they must all agree.
OperatorVerdict lookUpAll(const Stack &stack, llvm::ArrayRef<std::string> candidates) {
  OperatorVerdict verdict = lookUp(stack, candidates.front(), stack.unlisted);
  for (const std::string &candidate : llvm::drop_begin(candidates))
    if (lookUp(stack, candidate, stack.unlisted).support != verdict.support)
      verdict = {Support::Unknown};
  verdict.via = candidates;
  return verdict;
}

OperatorVerdict judgeThroughAten(const Stack &stack, const OperatorUse &use) {
  auto entries = stack.bridge.find(use.name);
  if (entries == stack.bridge.end())
    return {use.isStandard ? Support::Unknown : stack.custom};

  std::vector<std::string> candidates;
  bool settled = false;
  for (const BridgeEntry &entry : entries->second) {
    std::optional<bool> match = matches(entry, use);
    if (match != false)
      llvm::append_range(candidates, entry.aten);
    settled = match == true;
    if (settled)
      break;
  }
  if (candidates.empty())
    return {settled ? Support::Supported : Support::Unknown};

  return lookUpAll(stack, candidates);
}

llvm::Error unknownTarget(llvm::StringRef name) {
  llvm::Expected<std::vector<std::string>> names = targetNames();
  if (!names)
    return names.takeError();
  if (!name.contains(':')) {
    for (std::string &valid : *names)
      valid = llvm::StringRef(valid).split(':').first.str();
    names->erase(llvm::unique(*names), names->end());
  }
  return unknownName("target", name, *names);
}

} // namespace

OperatorVerdict Stack::judge(const OperatorUse &use) const {
  if (vocabulary == Vocabulary::Any)
    return {Support::Supported};
  if (vocabulary == Vocabulary::Aten)
    return judgeThroughAten(*this, use);
  return lookUp(*this, use.name, use.isStandard ? unlisted : custom);
}

OperatorVerdict Stack::judgeAten(llvm::ArrayRef<std::string> candidates) const {
  if (vocabulary == Vocabulary::Any)
    return {Support::Supported};
  if (vocabulary == Vocabulary::Aten)
    return lookUpAll(*this, candidates);
  // The program would reach this stack as the ONNX operators that it is exported to.
  static const Bridge toOnnx = llvm::cantFail(parseBridge());
  std::vector<std::string> exported;
  for (const auto &[onnx, entries] : toOnnx)
    if (llvm::any_of(entries, [&](const BridgeEntry &entry) {
          return llvm::any_of(candidates, [&](const std::string &name) {
            return llvm::is_contained(entry.aten, name);
          });
        }))
      exported.push_back(onnx.str());
  llvm::sort(exported);
  return exported.empty() ? OperatorVerdict{Support::Unknown} : lookUpAll(*this, exported);
}

Behaviour Stack::onMissing(const OperatorVerdict &verdict, llvm::StringRef prefix) const {
  const Behaviour &missing = on(Situation::MissingOp);
  return {missing.effect,
          fmt::format("{}{} {} lacks it{}, so {}", prefix, title, version, verdict.note(),
                      missing.cost),
          verdict.list ? verdict.list->source : unlistedSource};
}

const DTypeRule *Stack::ruleFor(llvm::StringRef dtype) const {
  auto found = llvm::find_if(
      dtypes, [&](const DTypeRule &rule) { return llvm::is_contained(rule.names, dtype); });
  return found == dtypes.end() ? nullptr : &*found;
}

llvm::Expected<Target> loadTarget(llvm::StringRef name) {
  std::string lowered = name.lower();
  auto [chipName, stackName] = llvm::StringRef(lowered).split(':');
  Target target{lowered};
  std::string stackFile = lowered;
  if (std::optional<EmbeddedFile> file = findEmbedded(chipFolder, chipName)) {
    llvm::Expected<Chip> chip = parseChip(*file);
    if (!chip)
      return chip.takeError();
    stackFile = stackName.empty() ? chip->stacks.front() : stackName.str();
    if (!llvm::is_contained(chip->stacks, stackFile))
      return unknownTarget(name);
    target = {fmt::format("{}:{}", chipName, stackFile), chip->title};
  }

  std::optional<EmbeddedFile> file = findEmbedded(stackFolder, stackFile);
  if (!file)
    return unknownTarget(name);
  if (llvm::Error error = parseStack(*file).moveInto(target.stack))
    return error;
  if (target.chipTitle.empty() && !target.stack.standalone) {
    llvm::Expected<std::vector<std::string>> names = targetNames();
    return names ? unknownName("target", name, *names) : names.takeError();
  }
  return target;
}

llvm::Expected<std::vector<Target>> loadTargets(llvm::ArrayRef<std::string> names) {
  std::vector<Target> targets;
  for (const std::string &name : names.empty() ? std::vector{defaultTarget.str()} : names.vec()) {
    llvm::Expected<Target> target = loadTarget(name);
    if (!target)
      return target.takeError();
    if (llvm::none_of(targets, [&](const Target &other) { return other.name == target->name; }))
      targets.push_back(std::move(*target));
  }
  return targets;
}

llvm::Expected<std::vector<std::string>> targetNames() {
  std::vector<std::string> names = {defaultTarget.str()};
  for (const std::string &name : embeddedNames(chipFolder)) {
    llvm::Expected<Chip> chip = parseChip(*findEmbedded(chipFolder, name));
    if (!chip)
      return chip.takeError();
    for (const std::string &stack : chip->stacks)
      names.push_back(fmt::format("{}:{}", name, stack));
  }
  return names;
}

} // namespace tidy
