// A target is a chip and the stack that compiles for it.
#pragma once

#include "lint/targets/Stack.h"

#include "llvm/Support/Error.h"

namespace tidy {

/// A published figure, under its key in a chip file's `hardware` table.
struct Figure {
  std::string key;
  double value = 0;
  Source source;
};

enum class Plan { OnDemand, Spot, Reserved };
inline constexpr std::array<llvm::StringRef, 3> planNames = {"on-demand", "spot", "reserved"};

/// What it costs to rent one chip.
struct Price {
  /// For each plan; 0 where the source gives none.
  std::vector<double> dollarsPerHour;
  std::string date;
  std::string offer;
  Source source;
};

struct Chip {
  std::string title;
  /// Each stack's name, and that of its file. The first is the default.
  std::vector<std::pair<std::string, std::string>> stacks;
  std::vector<Figure> hardware;
  std::optional<Price> price;

  /// Null if it is not known.
  const Figure *figure(llvm::StringRef key) const;
};

struct Target {
  /// `chip:stack`, a standalone stack's name, or that of a user's file.
  std::string name;
  Chip chip;
  /// Targets with one stack share it, so that a model is judged once for them all.
  std::shared_ptr<const Stack> stack;
  /// Where a chip was named with no stack: what that name means for code that already uses another
  /// of the chip's backends for PyTorch.
  std::vector<Target> alternatives;
  /// Whether its own stack was named as well, so that an alternative does not replace it.
  bool isNamedInFull = false;

  /// Itself, and then its alternatives.
  llvm::SmallVector<const Target *, 2> meanings() const;
  std::vector<std::string> names() const;
};

/// The names that ONNX defines, against which a user's file is checked.
class Lexicon {
public:
  virtual ~Lexicon() = default;
  virtual std::vector<std::string> dtypes() const = 0;
  virtual std::vector<std::string> operators() const = 0;
  /// Over all versions of the operator. Empty if ONNX does not define it.
  virtual std::vector<std::string> operandsOf(llvm::StringRef op) const = 0;
  virtual std::vector<std::string> attributesOf(llvm::StringRef op) const = 0;
};

inline constexpr llvm::StringRef defaultTarget = "generic-static";
inline constexpr llvm::StringRef everyTarget = "all";

/// Whether a target's name is the path of a file.
bool isTargetPath(llvm::StringRef name);

/// Loads `CHIP`, `CHIP:STACK`, a standalone stack or a file.
llvm::Expected<Target> loadTarget(llvm::StringRef name, const Lexicon *lexicon = nullptr);

/// Loads each once. No name means the default target.
llvm::Expected<std::vector<Target>> loadTargets(llvm::ArrayRef<std::string> names,
                                                const Lexicon *lexicon = nullptr);

/// The full name of every built-in target, with each chip's default stack first.
std::vector<std::string> targetNames();

} // namespace tidy
