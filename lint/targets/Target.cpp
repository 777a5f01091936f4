#include "lint/targets/Target.h"

#include "lint/support/Files.h"
#include "lint/support/Text.h"
#include "lint/targets/Encoding.h"
#include "lint/targets/TargetFile.h"

#include "llvm/ADT/STLExtras.h"

#include <mutex>

namespace tidy {
namespace {

using namespace std::string_view_literals;

constexpr std::initializer_list<std::pair<std::string_view, std::string_view>> compiled = {
#include "lint/Targets.inc"
};

template <typename T>
std::optional<T> decode(const std::string &name) {
  const auto *found =
      llvm::find_if(compiled, [&](const auto &entry) { return entry.first == name; });
  T value{};
  if (found == compiled.end() || !Archive::read(found->second, value))
    return std::nullopt;
  return value;
}

/// Null if there is none.
std::shared_ptr<const Stack> builtinStack(const std::string &name) {
  struct Cache {
    std::mutex mutex;
    llvm::StringMap<std::shared_ptr<const Stack>> stacks;
    llvm::StringMap<std::shared_ptr<Table>> tables;
  };
  // It is never destroyed: that would only delay the exit.
  static Cache &cache = *new Cache;
  const std::scoped_lock lock(cache.mutex);
  if (auto known = cache.stacks.lookup(name))
    return known;
  std::optional<Stack> stack = decode<Stack>("stacks/" + name);
  if (!stack)
    return nullptr;
  for (Layer &layer : stack->layers) {
    std::shared_ptr<Table> &table = cache.tables[layer.name];
    if (!table) {
      table = std::make_shared<Table>();
      std::tie(table->lists, table->constraints) =
          *decode<std::pair<std::vector<OperatorList>, std::vector<Constraint>>>("layers/" +
                                                                                 layer.name);
      table->index();
    }
    layer.table = table;
  }
  return cache.stacks[name] = std::make_shared<Stack>(std::move(*stack));
}

llvm::Expected<Target> loadBuiltin(llvm::StringRef name) {
  const std::string lowered = name.lower();
  const auto [chipName, stackName] = llvm::StringRef(lowered).split(':');
  const std::optional<Chip> chip = decode<Chip>("chips/" + chipName.str());
  auto withStack = [&](const std::pair<std::string, std::string> &stack) {
    return Target{fmt::format("{}:{}", chipName, stack.first), *chip, builtinStack(stack.second)};
  };
  if (chip && stackName.empty()) {
    Target target = withStack(chip->stacks.front());
    if (!target.stack->pythonModule.empty())
      for (const auto &stack : llvm::drop_begin(chip->stacks))
        if (Target other = withStack(stack); !other.stack->pythonModule.empty())
          target.alternatives.push_back(std::move(other));
    return target;
  }
  if (chip)
    for (const auto &stack : chip->stacks)
      if (stackName == stack.first)
        return withStack(stack);
  if (auto stack = builtinStack(lowered); stack && stack->standalone)
    return Target{lowered, {}, stack};

  std::vector<std::string> names = targetNames();
  // A stack's name alone lacks a chip, so the full names are the help that it needs.
  const bool isStack = llvm::any_of(
      names, [&](llvm::StringRef valid) { return valid.split(':').second == lowered; });
  if (chip) {
    llvm::erase_if(names,
                   [&](llvm::StringRef valid) { return valid.split(':').first != chipName; });
  } else if (!isStack && !name.contains(':')) {
    for (std::string &valid : names)
      valid = llvm::StringRef(valid).split(':').first.str();
    names.erase(llvm::unique(names), names.end());
  }
  return unknownName("target", name, names);
}

/// A file that extends a chip's name alone is read once for each stack that the name may mean.
llvm::Expected<Target> loadFile(llvm::StringRef path, const Lexicon *lexicon) {
  size_t choices = 0;
  auto read = [&](size_t choice) {
    auto load = [&](llvm::StringRef name) -> llvm::Expected<Target> {
      llvm::Expected<Target> base = loadBuiltin(name);
      if (!base)
        return base;
      choices = std::max(choices, base->alternatives.size());
      if (choice > 0 && choice <= base->alternatives.size())
        return base->alternatives[choice - 1];
      return base;
    };
    return readTargetFile(path, {.loadBuiltin = load, .lexicon = lexicon});
  };
  llvm::Expected<Target> target = read(0);
  for (size_t choice = 1; target && choice <= choices; ++choice)
    if (llvm::Error error = read(choice).moveInto(target->alternatives.emplace_back()))
      return error;
  return target;
}

} // namespace

llvm::SmallVector<const Target *, 2> Target::meanings() const {
  llvm::SmallVector<const Target *, 2> all = {this};
  llvm::append_range(all, llvm::make_pointer_range(alternatives));
  return all;
}

std::vector<std::string> Target::names() const {
  std::vector<std::string> all;
  for (const Target *meaning : meanings())
    all.push_back(meaning->name);
  return all;
}

const Figure *Chip::figure(llvm::StringRef key) const {
  const auto found = llvm::find_if(hardware, [&](const Figure &each) { return each.key == key; });
  return found == hardware.end() ? nullptr : &*found;
}

const Bridge &atenBridge() {
  static const Bridge &bridge = *new Bridge(*decode<Bridge>("bridges/aten"));
  return bridge;
}

llvm::Expected<Target> loadTarget(llvm::StringRef name, const Lexicon *lexicon) {
  return isTargetPath(name) ? loadFile(name, lexicon) : loadBuiltin(name);
}

llvm::Expected<std::vector<Target>> loadTargets(llvm::ArrayRef<std::string> names,
                                                const Lexicon *lexicon) {
  std::vector<std::string> expanded;
  for (llvm::StringRef name : names)
    llvm::append_range(expanded, name.equals_insensitive(everyTarget) ? targetNames()
                                                                      : std::vector{name.str()});
  if (expanded.empty())
    expanded = {defaultTarget.str()};

  std::vector<Target> targets;
  llvm::StringMap<std::string> fileOf;
  for (const std::string &name : expanded) {
    llvm::Expected<Target> target = loadTarget(name, lexicon);
    if (!target)
      return target.takeError();
    const std::string file = isTargetPath(name) ? realPath(name) : "";
    const auto [known, isNew] = fileOf.try_emplace(target->name, file);
    if (known->second != file)
      return makeError("two targets would be called `{}`; rename {}", target->name,
                       file.empty() ? known->second : name);
    if (isNew) {
      targets.push_back(std::move(*target));
      continue;
    }
    Target &first = *std::ranges::find(targets, target->name, &Target::name);
    first.isNamedInFull |= first.alternatives.empty() || target->alternatives.empty();
    if (first.alternatives.empty())
      first.alternatives = std::move(target->alternatives);
  }
  return targets;
}

std::vector<std::string> targetNames() {
  std::vector<std::string> names = {defaultTarget.str(), "torch-compile", "torch-export"};
  for (const auto &[entry, bytes] : compiled)
    if (llvm::StringRef name = entry; name.consume_front("chips/")) {
      const Chip chip = *decode<Chip>(std::string(entry));
      for (const auto &[stack, file] : chip.stacks)
        names.push_back(fmt::format("{}:{}", name, stack));
    }
  return names;
}

} // namespace tidy
