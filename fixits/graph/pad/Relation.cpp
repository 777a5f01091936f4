#include "fixits/graph/pad/Relation.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy {

Axis alignAxes(const PadStep &step, llvm::ArrayRef<Member> all, Expr size, bool broadcasts) {
  auto axisOf = [](const Member &member) -> Axis & { return member.tensor->axes[member.axis]; };
  auto members = llvm::filter_to_vector(
      all, [&](const Member &member) { return !broadcasts || axisOf(member) != Axis::full(1); });
  if (members.empty())
    return Axis::full(1);
  auto stretches = [&](const Member &member) {
    return broadcasts && step.capacities.mayStretch(axisOf(member).size(), size);
  };
  if (!step.capacities.varies(size) &&
      llvm::all_of(members, [&](const Member &member) { return axisOf(member).isFull(); }))
    return Axis::full(size);

  // A layout that has put off its move is kept, since a later operator may undo the need for it.
  auto merit = [&](const Member &member) {
    const Axis &axis = axisOf(member);
    return std::tuple(axis.isFull(), !axis.isPacked(), -axis.capacity().offset);
  };
  const Axis layout = llvm::any_of(members, stretches)
                          ? step.axisOf(size)
                          : axisOf(*std::ranges::max_element(members, {}, merit));
  for (const Member &member : members)
    *member.tensor = stretches(member) ? member.tensor->stretched(member.axis, layout)
                                       : member.tensor->relaid(member.axis, layout);
  return layout;
}

Relation::Relation(PadStep &step, llvm::StringRef text) : step(step) {
  const auto [left, right] = text.split("->");
  for (llvm::StringRef words : llvm::split(left, ',')) {
    const size_t input = operands.size();
    const bool isRelated = step.has(input) && words.trim() != "*";
    operands.push_back(isRelated ? step.operand(input) : Padded::exact(step.exact(input)));
    inputs.push_back(isRelated ? expand(words, operands.back().rank()) : Names());
  }
  for (llvm::StringRef words : llvm::split(right, ','))
    outputs.push_back(outputs.empty() || step.isUsed(outputs.size())
                          ? expand(words, step.resultShape(outputs.size()).size())
                          : Names());

  std::map<std::string, llvm::SmallVector<Member>> members;
  for (auto [tensor, names] : llvm::zip(operands, inputs)) {
    for (auto [axis, name] : llvm::enumerate(names)) {
      if (name == "_") {
        step.requireUnpadded(tensor, static_cast<int64_t>(axis));
        continue;
      }
      if (llvm::isUpper(name.front()))
        tensor = tensor.packed(axis);
      members[name].push_back({&tensor, axis});
    }
  }
  for (const auto &[name, meeting] : members) {
    Expr size = 1;
    for (const Member &member : meeting)
      size = broadcastSize(size, member.tensor->axes[member.axis].size());
    axes.emplace(name, alignAxes(step, meeting, resultSize(name).value_or(size), true));
  }
}

Relation::Names Relation::expand(llvm::StringRef words, size_t rank) const {
  llvm::SmallVector<llvm::StringRef> parts;
  llvm::SplitString(words, parts);
  Names names;
  for (llvm::StringRef part : parts) {
    if (part != "...")
      names.push_back(part.str());
    // Counted from the right, as broadcasting does.
    for (size_t left = part == "..." ? rank + 1 : 0; left > parts.size(); --left)
      names.push_back(std::to_string(left - parts.size()));
  }
  if (names.size() != rank)
    step.fail("has a tensor of rank {}, for which it has no rule for padding", rank);
  return names;
}

std::optional<Expr> Relation::resultSize(const std::string &name) const {
  for (auto [output, names] : llvm::enumerate(outputs))
    if (const auto *found = llvm::find(names, name); found != names.end())
      return step.resultShape(output)[found - names.begin()];
  return std::nullopt;
}

void Relation::fillSummed(size_t input, const Operand &scalar) {
  Integers summed;
  for (auto [axis, name] : llvm::enumerate(inputs[input]))
    if (!llvm::isUpper(name.front()) && !resultSize(name))
      summed.push_back(static_cast<int64_t>(axis));
  Padded &operand = operands[input];
  if (operand.isPadded(summed))
    operand = scalar.like(operand.wire).number() == 0.0 ? operand.readyToSum(summed)
                                                        : operand.filled(summed, scalar);
}

void Relation::finish(llvm::ArrayRef<Attribute> changes) {
  const Wires results =
      step.copy(llvm::map_to_vector(operands, std::mem_fn(&Padded::wire)), changes);
  for (auto [output, wire] : llvm::enumerate(results)) {
    if (!step.isUsed(output))
      continue;
    if (output >= outputs.size())
      step.fail("has no rule for padding in output {}", output);
    Axes layout;
    for (auto [name, size, capacity] :
         llvm::zip(outputs[output], step.resultShape(output), wire.shape()))
      layout.push_back(axes.contains(name)            ? axes.at(name)
                       : step.capacities.varies(size) ? Axis(size, capacity)
                                                      : Axis::full(size));
    step.give(wire, layout, output);
  }
}

void relateAndFinish(PadStep &step, llvm::StringRef text) {
  Relation relation(step, text);
  for (size_t input = 0; input < relation.operands.size(); ++input)
    relation.fillSummed(input, 0);
  relation.finish();
}

Rewrite related(llvm::StringRef text) {
  return [=](PadStep &step) { relateAndFinish(step, text); };
}

std::string elementwise(const PadStep &step) {
  auto list = [](size_t count) { return llvm::join(std::vector<std::string>(count, "..."), ","); };
  return list(step.inputCount()) + "->" + list(step.source.getNumResults());
}

} // namespace tidy
