// What follows, in any language, from code that was not analysed.
#pragma once

#include "lint/findings/Finding.h"

namespace tidy {

inline constexpr llvm::StringRef uncheckedCode = "unchecked-code";

inline Behaviour mayHideBlocker(const Target & /*target*/) {
  return {Effect::Unknown, "what was not checked may hide a blocker"};
}

/// For a fault in code that may or may not run on every step.
inline Behaviour inDoubt(const Behaviour &ifItRuns, const Target &target) {
  return ifItRuns.effect == Effect::Accepts || ifItRuns.effect == Effect::Advises
             ? Behaviour()
             : mayHideBlocker(target);
}

/// A fix is proved safe only from all the code that may use what it changes.
inline void distrust(Fix &fix, llvm::StringRef uncheckedPlace) {
  if (fix.safety != Safety::Safe)
    return;
  fix.safety = Safety::Unsafe;
  fix.reason =
      "the code at " + uncheckedPlace.str() + " was not checked, and may rely on what this changes";
}

} // namespace tidy
