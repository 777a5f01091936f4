// How the built-in targets are stored in the program.
#pragma once

#include "lint/support/Archive.h"
#include "lint/targets/Target.h"

namespace tidy {

inline void fields(Archive &a, Test &t) { a(t.kind, t.name, t.expression, t.wording); }
inline void fields(Archive &a, Constraint &c) {
  a(c.ops, c.exceptOps, c.versions, c.when, c.tests, c.effect, c.message, c.help, c.source);
}
inline void fields(Archive &a, OperatorList &l) { a(l.support, l.names, l.note, l.source); }
/// Its table is stored apart, under the layer's name.
inline void fields(Archive &a, Layer &l) { a(l.name, l.hasOnlyLists, l.lifted); }
inline void fields(Archive &a, OpsetRange &r) { a(r.oldest, r.newest, r.older, r.newer, r.source); }
inline void fields(Archive &a, FileLimit &l) { a(l.most, l.source); }
inline void fields(Archive &a, DTypeRule &r) {
  a(r.names, r.exceptOps, r.behaviour, r.narrowedTo, r.help);
}
inline void fields(Archive &a, BridgeEntry &e) { a(e.aten, e.attributes, e.rank); }
inline void fields(Archive &a, Deprecation &d) { a(d.reason, d.source); }
inline void fields(Archive &a, Stack &s) {
  a(s.title, s.version, s.standalone, s.sources, s.behaviours, s.dtypes, s.vocabulary, s.standsFor,
    s.opsets, s.unlisted, s.custom, s.unlistedSource, s.foldsConstants, s.trustsDeclaredShapes,
    s.takesOnePiece, s.layers, s.pythonModule, s.onOversize, s.onMaskedFill, s.maxFileBytes,
    s.maxIrVersion, s.deprecation, s.whenCompiled, s.onUpload, s.tracer);
}
inline void fields(Archive &a, Figure &f) { a(f.key, f.value, f.source); }
inline void fields(Archive &a, Price &p) { a(p.dollarsPerHour, p.date, p.offer, p.source); }
inline void fields(Archive &a, Chip &c) { a(c.title, c.stacks, c.hardware, c.price); }

} // namespace tidy
