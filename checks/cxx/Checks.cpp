#include "checks/cxx/Explain.h"

#include "clang/AST/ASTContext.h"

namespace tidy::cxx {

llvm::ArrayRef<SourceRule> sourceRules() {
  static constexpr std::array rules = {SourceRule{"data-dependent-control-flow", checkControlFlow},
                                       SourceRule{"data-dependent-shape", checkDataDependentShape},
                                       SourceRule{"dynamic-shape", checkDynamicShape},
                                       SourceRule{"hardcoded-device", checkHardcodedDevice},
                                       SourceRule{"host-sync", checkHostSync},
                                       SourceRule{uncheckedCode, checkUncheckedCode},
                                       SourceRule{"unsupported-dtype", checkUnsupportedDType},
                                       SourceRule{"unsupported-op", checkUnsupportedOp}};
  return rules;
}

Diagnoses diagnose(const SourceRule &rule, const Program &program, const Settings &settings) {
  const SourceManager &sources = program.context.getSourceManager();
  Diagnoses found;
  rule.check(program, settings, found);
  std::erase_if(found, [&](const Diagnosis &d) { return isLibrary(d.location, sources); });
  llvm::stable_sort(found, [&](const Diagnosis &a, const Diagnosis &b) {
    return sources.isBeforeInTranslationUnit(a.location, b.location);
  });

  Diagnoses kept;
  for (Diagnosis &diagnosis : found) {
    diagnosis.finding.rule = rule.name;
    if (!program.gaps.empty())
      distrust(diagnosis.finding.fix, lineOf(program, diagnosis, program.gaps.front().place));
    const Finding &finding = diagnosis.finding;
    Finding *last = kept.empty() ? nullptr : &kept.back().finding;
    const bool sharesLine = last && last->location->path == finding.location->path &&
                            last->location->line == finding.location->line &&
                            kept.back().subject == diagnosis.subject;
    if (sharesLine && kept.back().location == diagnosis.location) {
      if (last->fix.edits != finding.fix.edits)
        last->fix = Fix::refused("the instances of the template need different fixes");
    } else if (!sharesLine || (finding.fix.isAutomatic() && finding.fix.edits != last->fix.edits)) {
      // Four reads of one box on one line are one thing to put right.
      kept.push_back(std::move(diagnosis));
    }
  }
  return kept;
}

} // namespace tidy::cxx
