// What a summary was made from, and the way from a node to its spot.
#include "passes/source/solve/Solver.h"

namespace tidy::source {

const Answer &Record::ask(const Query &query) {
  const Answer *&known = answers[query.hash()];
  return known ? *known : *(known = &program.ask(query));
}

const Answer &Record::about(const Unit &unit) { return ask(aboutOf(moduleOf(unit).interface)); }

const Unit &Record::open(const Module &module) {
  const Unit &unit = module.unit();
  if (modules.insert({&unit, &module}).second)
    use(unit.module());
  return unit;
}

void Record::use(const Scope &scope) {
  if (Spot &spot = used[&scope.unit->pieces[scope.piece]].first; !spot)
    spot = {moduleOf(*scope.unit).id, scope.piece};
}

void Record::skip(const Scope &function, int64_t leastSize) {
  if (leastSize <= 0)
    return;
  uint32_t &least = skipped[spotOf(function.node)];
  least = std::max<uint32_t>(least, leastSize);
}

const Unit &Record::unitOf(const Node &node) const {
  return *llvm::find_if(modules, [&](const auto &entry) {
            return entry.first->holds(node);
          })->first;
}

Spot Record::spotOf(const Node *node) {
  if (!node || !node->exists())
    return {};
  const Unit &unit = unitOf(*node);
  const Scope &scope = node->is(Kind::Function) ? unit.openedBy(*node) : unit.around(*node);
  // Which piece a function is follows from the module's outline.
  if (node->ordinal != 0)
    use(scope);
  return {moduleOf(unit).id, scope.piece, node->ordinal};
}

Spot Record::spotAround(const Node &node) { return spotOf(unitOf(node).around(node).node); }

Guess *Record::guessesOf(const Scope &scope) {
  use(scope);
  std::vector<Guess> &all = used[&scope.unit->pieces[scope.piece]].second;
  all.resize(scope.unit->pieces[scope.piece].size);
  return all.data();
}

Summary Record::finish() {
  std::map<Spot, ArrayRef<Guess>> guesses;
  summary.pieces.reserve(used.size());
  for (const auto &[piece, known] : llvm::make_second_range(used)) {
    summary.pieces.emplace_back(piece,
                                program.find(piece.module)->interface.pieces[piece.piece].first);
    if (!known.empty())
      guesses[piece] = known;
  }
  for (const Event &event : summary.events)
    for (const Spot piece : {Spot{event.node.module, event.node.piece}, Spot{event.node.module}})
      if (const auto found = guesses.find(piece);
          found != guesses.end() &&
          (piece.piece == event.node.piece || event.what == Event::NamesGpu) &&
          (event.what < Event::Operator || event.what == Event::Blend ||
           event.what == Event::StepLoop || event.what == Event::NamesGpu))
        summary.guesses.try_emplace(piece, reinterpret_cast<const char *>(found->second.data()),
                                    found->second.size() * sizeof(Guess));
  summary.skipped.assign(skipped.begin(), skipped.end());
  llvm::append_range(summary.queries, llvm::make_first_range(answers));
  return std::move(summary);
}

Summary summarise(const Program &program, const SolverOptions &options, Task task) {
  Record record(program, options);
  const Module &module = *program.find(task.module);
  const Interface &interface = module.interface;
  FrameworkUse use = record.ask(aboutOf(interface)).use;
  if (use.main == Framework::None)
    use.main = use.keras = task.framework;
  if (use.main == Framework::None) {
    Summary summary = record.finish();
    summary.pieces.emplace_back(Spot{module.id}, interface.pieces.front().first);
    return summary;
  }
  const Unit &home = record.open(module);
  const Scope *only = task.function ? &home.openedBy(program.nodeAt(task.function)) : nullptr;
  for (const Scope &scope : home.scopes)
    if (!only || &scope == only)
      record.use(scope);
  // The main framework runs last and takes the rest, so that no step is left to none.
  for (const Framework other : only ? std::vector<Framework>() : use.others)
    Solver(record, home, use, other).run(nullptr);
  Solver(record, home, use, use.main).run(only);
  return record.finish();
}

} // namespace tidy::source
