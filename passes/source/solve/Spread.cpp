#include "passes/source/solve/Spread.h"

#include "passes/source/library/Words.h"
#include "passes/source/solve/Enclosures.h"

#include <set>

namespace tidy::source {
namespace {

/// So many classes may have a method before its name says nothing of which is meant.
constexpr size_t mostNamesakes = 12;

bool fits(const OpenCall &call, unsigned least, unsigned most) {
  return call.arguments == UINT16_MAX || (call.arguments >= least && call.arguments <= most);
}

/// Of two accounts of one event, the surer and then the shorter is given.
auto rankOf(const Event &event) {
  return std::tuple(static_cast<bool>(event.reach.doubt), !event.reach.isTraced,
                    !event.reach.trains, event.reach.calls.size(), event.reach.cause, event.origin);
}

auto identityOf(const Event &event) {
  const bool isBySubject = event.what == Event::Decides || event.what == Event::OnHost;
  return std::tuple(event.node, event.what, event.followsData(), event.framework,
                    isBySubject ? event.subject : Spot());
}

class Spreader {
public:
  Spreader(const Program &program, const llvm::DenseSet<uint64_t> &wanted, Summariser summarise)
      : wanted(wanted), summarise(summarise) {
    for (const uint64_t module : wanted)
      facts.modules[module];
    llvm::StringSet<> registrars = {""};
    for (const std::shared_ptr<const Module> &module : program.modules)
      registrars.insert_range(module->interface.registrars);
    for (const std::shared_ptr<const Module> &module : program.modules) {
      const Interface &interface = module->interface;
      if (interface.error.empty())
        pending.push_back({module->id});
      else if (interface.language == Language::Cxx && brokenUnit.empty())
        brokenUnit = interface.path;
      for (const Definition &definition : interface.definitions)
        if (definition.sort == Definition::Method)
          methods[definition.name].emplace_back(module->id, &definition);
        else if (definition.sort == Definition::Registered && registrars.contains(definition.name))
          registered.emplace_back(module->id, &definition);
      for (const auto &[heir, base] : interface.bases)
        bases[heir].emplace_back(base);
    }
  }

  ProgramFacts run() {
    while (!pending.empty()) {
      const std::vector<Task> tasks = std::exchange(pending, {});
      const std::vector<const Summary *> found = summarise(tasks);
      const bool isFirst = summaries.empty();
      summaries.insert(summaries.end(), found.begin(), found.end());
      asked.insert(asked.end(), tasks.begin(), tasks.end());
      if (isFirst)
        addUncalled();
      // A doubt that is lifted later leaves the functions beyond it in doubt, which is no
      // all-clear.
      for (const bool isSure : {true, false})
        for (const auto &[task, summary] : llvm::zip(tasks, found))
          for (const OpenCall &call : summary->openCalls)
            if (isInDoubt(task, call.reach) != isSure)
              follow(task, call, isSure);
    }
    validates = llvm::none_of(summaries, std::mem_fn(&Summary::endsValidation));
    settleRegions();
    for (const auto &[task, summary] : llvm::zip(asked, summaries))
      collect(task, *summary);
    for (ModuleFacts &module : llvm::make_second_range(facts.modules))
      merge(module.events);
    return std::move(facts);
  }

private:
  /// The way to some code of a task, with the way to the task before it.
  Reach continued(const Task &task, const Reach &own) const {
    const auto way = task.function ? ways.find(task.function) : ways.end();
    if (way == ways.end())
      return own;
    Reach whole = own;
    if (way->second.cause && own.cause == task.function) {
      whole.cause = way->second.cause;
      whole.trains = way->second.trains;
      whole.isInModel = way->second.isInModel;
      whole.calls.insert(whole.calls.begin(), way->second.calls.begin(), way->second.calls.end());
    }
    whole.doubt = own.doubt ? own.doubt : way->second.doubt;
    return whole;
  }

  bool isInDoubt(const Task &task, const Reach &own) const {
    return own.doubt || (task.function && ways.at(task.function).doubt);
  }

  void settleRegions() {
    std::vector<Spot> forwards;
    for (const Summary *summary : summaries) {
      for (const Entry &entry : summary->entries)
        enclosures.add(entry);
      llvm::append_range(forwards, summary->forwards);
    }
    enclosures.settle(forwards);
  }

  void reach(Spot function, const Reach &way, Framework framework = Framework::None) {
    const auto [known, isNew] = ways.try_emplace(function, way);
    if (isNew)
      pending.push_back({function.module, function, framework});
    else if (known->second.doubt && !way.doubt)
      known->second = way;
  }

  void addUncalled() {
    std::set<Spot> called;
    for (const Summary *summary : summaries)
      called.insert(summary->called.begin(), summary->called.end());
    for (const Summary *summary : summaries)
      for (const Root &root : summary->uncalled)
        if (!called.contains(root.spot)) {
          reach(root.spot, {});
          addRoot(root);
        }
  }

  void addRoot(const Root &root) {
    if (wanted.contains(root.spot.module) && rootSpots.insert(root.spot).second)
      facts.modules[root.spot.module].roots.push_back(root);
    facts.hasRoots = true;
  }

  /// By the names of classes, which may give too many.
  bool derivesFrom(StringRef heir, StringRef ancestor) const {
    llvm::StringSet<> seen;
    for (SmallVector<StringRef> open = {heir}; !open.empty();) {
      const auto found = bases.find(open.pop_back_val());
      for (const StringRef base :
           found == bases.end() ? ArrayRef<StringRef>() : ArrayRef(found->second)) {
        if (base == ancestor)
          return true;
        if (seen.insert(base).second)
          open.push_back(base);
      }
    }
    return false;
  }

  std::vector<Spot> calleesOf(const OpenCall &call) {
    if (call.target)
      return {call.target};
    std::vector<Spot> candidates;
    // Any function of a registry that fits may be the one.
    if (call.name.empty()) {
      for (const auto &[module, function] : registered)
        if (call.givesTensor && call.arguments != UINT16_MAX && function->least > 0 &&
            fits(call, function->least, function->most) &&
            (call.hint.empty() || StringRef(call.hint).contains_insensitive(function->owner)))
          candidates.push_back({module, function->piece});
      return candidates;
    }
    for (const auto &[module, method] : methods[call.name])
      if (fits(call, method->least, method->most) &&
          (call.base.empty() ? !among<"input-classes">("." + method->owner)
                             : derivesFrom(method->owner, call.base)))
        candidates.push_back({module, method->piece});
    if (call.base.empty() && candidates.size() > mostNamesakes)
      return {};
    return candidates;
  }

  void follow(const Task &task, const OpenCall &call, bool isSure) {
    const auto [known, isNew] = followed.try_emplace(
        mixed(llvm::hash_combine(call.name, call.base, call.hint), call.target.module,
              call.target.piece, call.arguments, call.givesTensor, isSure) >>
        1);
    if (isNew)
      known->second = calleesOf(call);
    for (const Spot callee : known->second) {
      enclosures.add({call.reach.function, callee, call.reach.own});
      if (!isNew)
        continue;
      Reach way = continued(task, call.reach);
      if (!call.name.empty() && call.base.empty() && !call.givesTensor && !way.doubt)
        way.doubt = callee;
      reach(callee, way, call.framework);
    }
  }

  void collect(const Task &task, const Summary &summary) {
    for (const Event &event : summary.events) {
      if (!wanted.contains(event.node.module) ||
          (event.what == Event::Unlinked && brokenUnit.empty()) ||
          (event.what == Event::Validation && !validates))
        continue;
      Event &own = facts.modules[event.node.module].events.emplace_back(event);
      if (event.what < Event::Decides && event.reach.frequency != Frequency::Rarely)
        own.reach = continued(task, event.reach);
      if (event.what < Event::Decides)
        own.reach.enclosures = enclosures.around(event.reach);
      if (event.what == Event::Unlinked) {
        own.what = Event::Unfollowed;
        own.amount = Gap::BrokenFile;
        own.name = brokenUnit;
      }
    }
    for (const auto &[piece, bytes] : summary.guesses) {
      if (!wanted.contains(piece.module))
        continue;
      std::vector<Guess> &all = facts.modules[piece.module].guesses[piece.piece];
      all.resize(bytes.size() / sizeof(Guess));
      for (size_t index = 0; index < all.size(); ++index) {
        Guess guess;
        std::memcpy(&guess, &bytes[index * sizeof(Guess)], sizeof(Guess));
        all[index].join(guess);
      }
    }
    if (!task.function)
      llvm::for_each(summary.roots, [&](const Root &root) { addRoot(root); });
  }

  static void merge(std::vector<Event> &events) {
    // What a root's real callers give it counts for more than a guess.
    std::set<std::pair<Spot, Spot>> onHost;
    for (const Event &event : events)
      if (event.what == Event::OnHost)
        onHost.emplace(event.node, event.subject);
    std::erase_if(events, [&](const Event &event) {
      return event.what == Event::OnHost ||
             (event.guess && onHost.contains({event.node, event.guess}));
    });
    llvm::stable_sort(events, [](const Event &a, const Event &b) {
      return identityOf(a) != identityOf(b) ? identityOf(a) < identityOf(b) : rankOf(a) < rankOf(b);
    });
    std::vector<Event> kept;
    for (Event &event : events) {
      if (kept.empty() || identityOf(kept.back()) != identityOf(event)) {
        kept.push_back(std::move(event));
        continue;
      }
      Event &first = kept.back();
      if (!event.reach.doubt || first.reach.doubt)
        first.when |= event.when;
      first.reach.isInModel |= event.reach.isInModel;
      first.endsStep |= event.endsStep;
      // A caller knows more of a loop's source, or of an argument, than the function's own file.
      if (event.what >= Event::StepLoop && (first.place != Place::Device || first.name.empty()) &&
          event.place != Place::Unset && (!event.name.empty() || first.name.empty())) {
        first.place = event.name.empty() ? std::max(first.place, event.place) : event.place;
        first.name = event.name;
      }
    }
    events = std::move(kept);
  }

  const llvm::DenseSet<uint64_t> &wanted;
  Summariser summarise;
  std::vector<std::pair<uint64_t, const Definition *>> registered;
  llvm::StringMap<std::vector<std::pair<uint64_t, const Definition *>>> methods;
  llvm::StringMap<std::vector<StringRef>> bases;
  std::string brokenUnit;
  bool validates = true;

  std::vector<Task> pending;
  std::vector<Task> asked;
  std::vector<const Summary *> summaries;
  /// How a step gets to each function that is a task of its own.
  std::map<Spot, Reach> ways;
  /// What each kind of open call may reach.
  llvm::DenseMap<uint64_t, std::vector<Spot>> followed;
  Enclosures enclosures;
  std::set<Spot> rootSpots;
  ProgramFacts facts;
};

} // namespace

ProgramFacts spread(const Program &program, const llvm::DenseSet<uint64_t> &wanted,
                    Summariser summarise) {
  return Spreader(program, wanted, summarise).run();
}

} // namespace tidy::source
