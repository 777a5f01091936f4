// What a construct does on a target, and how that is known.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <array>
#include <string>

namespace tidy {

/// From harmless to fatal.
enum class Effect {
  Accepts,
  Advises,
  Unknown,
  Stalls,
  Recompiles,
  FallsBack,
  ChangesMeaning,
  Refuses
};
inline constexpr std::array<llvm::StringRef, 8> effectNames = {
    "accepts",    "advises",    "unknown",         "stalls",
    "recompiles", "falls-back", "changes-meaning", "refuses"};

/// Where a vendor fact was read.
struct Source {
  std::string ref;
  std::string evidence;

  bool operator==(const Source &) const = default;
};
/// From the strongest.
inline constexpr std::array<llvm::StringRef, 6> evidenceLevels = {
    "measured", "vendor-code", "vendor-docs", "secondary", "definition", "user"};

struct Behaviour {
  Effect effect = Effect::Accepts;
  std::string cost;
  Source source;
};

void fields(auto &archive, Source &s) { archive(s.ref, s.evidence); }
void fields(auto &archive, Behaviour &b) { archive(b.effect, b.cost, b.source); }

} // namespace tidy
