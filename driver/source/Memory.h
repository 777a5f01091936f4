// What a project keeps from one run to the next, and what each part of it rests on.
#pragma once

#include "checks/source/Checks.h"
#include "lint/targets/Encoding.h"
#include "passes/source/solve/Summary.h"

namespace tidy {

inline void fields(Archive &a, Edit &e) { a(e.offset, e.length, e.text); }
inline void fields(Archive &a, Fix &f) { a(f.safety, f.title, f.reason, f.edits); }
inline void fields(Archive &a, Location &l) {
  a(l.path, l.line, l.column, l.length, l.text, l.cell, l.undecoded);
}
inline void fields(Archive &a, ChainLink &l) { a(l.role, l.text, l.location); }
inline void fields(Archive &a, Impact &i) { a(i.target, i.behaviour); }
inline void fields(Archive &a, FaultSite &s) {
  a(s.place, s.function, s.shape, s.context, s.operands, s.callers);
}
/// Those that a finding in source code has.
inline void fields(Archive &a, Finding &f) {
  a(f.rule, f.severity, f.message, f.location, f.op, f.sites, f.subject, f.chain, f.impacts,
    f.notes, f.help, f.fix);
}
inline void fields(Archive &a, FileReport &r) { a(r.verdicts, r.findings, r.functions); }
namespace source {
inline void fields(Archive &a, CheckedModule &m) { a(m.report, m.silenced); }
} // namespace source

struct Memory {
  /// It holds while the file has that hash.
  struct File {
    uint64_t hash = 0;
    bool mayUseFramework = true;
    std::vector<std::shared_ptr<source::Interface>> interfaces;
  };
  /// It holds while its events, the text of the files that they name, and the settings are the
  /// same.
  struct Report {
    uint64_t key = 0;
    std::string bytes;
  };

  std::map<std::string, File> files;
  std::map<source::Task, source::Summary> summaries;
  /// By its hash, each query that a summary names, with the hash of its answer.
  std::map<uint64_t, std::pair<source::Query, uint64_t>> answers;
  uint64_t linkHash = 0;
  unsigned generosity = 0;
  /// By module.
  std::map<uint64_t, Report> reports;
};

inline void fields(Archive &a, Memory::File &f) { a(f.hash, f.mayUseFramework, f.interfaces); }
inline void fields(Archive &a, Memory::Report &r) { a(r.key, r.bytes); }
inline void fields(Archive &a, Memory &m) {
  a(m.files, m.summaries, m.answers, m.linkHash, m.generosity, m.reports);
}

} // namespace tidy
