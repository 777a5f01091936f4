// An Einsum is transposes, sums and matrix products.

#include "fixits/graph/forms/Form.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

namespace tidy {
namespace {

/// A tensor with a letter for each axis.
struct Lettered {
  Wire wire;
  std::string letters;

  Shape sizesOf(llvm::StringRef some) const {
    return llvm::map_to_vector<4>(some,
                                  [&](char letter) { return wire.dim(letters.find(letter)); });
  }
  Wire ordered(llvm::StringRef order) const {
    return wire.transpose(llvm::map_to_vector<4>(
        order, [&](char letter) { return static_cast<int64_t>(letters.find(letter)); }));
  }
  /// Summed over the axes whose letters are not needed.
  Lettered keeping(llvm::StringRef needed) const {
    Lettered kept;
    Integers summed;
    for (auto [axis, letter] : llvm::enumerate(letters))
      if (needed.contains(letter))
        kept.letters += letter;
      else
        summed.push_back(static_cast<int64_t>(axis));
    kept.wire = wire.reduce("ReduceSum", summed, false);
    return kept;
  }
};

Lettered contract(Site &node, const Lettered &a, const Lettered &b, llvm::StringRef needed) {
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;
  for (char letter : a.letters)
    (!llvm::is_contained(b.letters, letter) ? rows
     : needed.contains(letter)              ? batch
                                            : inner) += letter;
  llvm::copy_if(b.letters, std::back_inserter(columns),
                [&](char letter) { return !llvm::is_contained(a.letters, letter); });
  if (a.sizesOf(batch + inner) != b.sizesOf(batch + inner))
    node.fail("has operands that broadcast along a letter");
  auto matrices = [&](const Lettered &each, const std::string &first, const std::string &second) {
    return each.ordered(batch + first + second)
        .reshape({product(each.sizesOf(batch)), product(each.sizesOf(first)),
                  product(each.sizesOf(second))});
  };
  Shape sizes = a.sizesOf(batch + rows);
  sizes.append(b.sizesOf(columns));
  return {node.builder.emit("MatMul", {matrices(a, rows, inner), matrices(b, inner, columns)})
              .reshape(sizes),
          batch + rows + columns};
}

/// With a digit for each axis that `...` stands for, counted from the last.
std::string spelledOut(llvm::StringRef term, size_t rank) {
  if (!term.contains("..."))
    return term.str();
  const auto [before, after] = term.split("...");
  return (before + llvm::StringRef("9876543210").take_back(rank - before.size() - after.size()) +
          after)
      .str();
}

Wires expandEinsum(Site &node) {
  std::string equation = node.textAttr("equation").str();
  llvm::erase(equation, ' ');
  const auto [left, right] = llvm::StringRef(equation).split("->");
  std::vector<Lettered> terms;
  std::string all;
  for (llvm::StringRef term : llvm::split(left, ',')) {
    const Wire wire = node.operand(terms.size());
    const std::string &letters = terms.emplace_back(wire, spelledOut(term, wire.rank())).letters;
    if (std::set<char>(letters.begin(), letters.end()).size() != wire.rank())
      node.fail("takes a diagonal");
    all += letters;
  }
  std::string output = right.str();
  if (!llvm::StringRef(equation).contains("->")) {
    llvm::copy_if(all, std::back_inserter(output), [&](char letter) {
      return llvm::isAlpha(letter) && llvm::count(all, letter) == 1;
    });
    llvm::sort(output);
    output.insert(0, "...");
  }
  output = spelledOut(output, node.resultShape().size());

  Lettered result = terms.front();
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string needed = output;
    for (const Lettered &later : llvm::drop_begin(terms, next + 1))
      needed += later.letters;
    result = contract(node, result.keeping(needed + terms[next].letters),
                      terms[next].keeping(needed + result.letters), needed);
  }
  return {result.keeping(output).ordered(output).reshape(node.resultShape())};
}

const Listed einsum({.name = "einsum",
                     .operators = "Einsum",
                     .title = "as transposes and matrix products",
                     .write = expandEinsum,
                     .leavesViews = true});

} // namespace
} // namespace tidy
