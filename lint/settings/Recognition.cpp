#include "lint/settings/Recognition.h"

#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fmt/ranges.h>

#include <deque>

namespace tidy {
namespace {

/// How many statements two contexts have in common.
size_t overlapOf(const FaultSite &one, const FaultSite &other) {
  llvm::SmallVector<uint16_t, statementsInContext> rest(other.context.begin(), other.context.end());
  for (const uint16_t hash : one.context)
    if (const auto *found = llvm::find(rest, hash); found != rest.end())
      rest.erase(found);
  return other.context.size() - rest.size();
}

/// A statement counts twice if it is at the same distance too.
size_t likenessOf(const FaultSite &one, const FaultSite &other) {
  return overlapOf(one, other) +
         llvm::count_if(llvm::zip(one.context, other.context),
                        [](const auto &pair) { return std::get<0>(pair) == std::get<1>(pair); });
}

/// Whether one is the other, with a part of it put in a variable first.
bool namesPartOf(const FaultSite &one, const FaultSite &other) {
  return !other.operands.empty() && llvm::is_contained(one.operands, other.operands.front());
}

class Recogniser {
public:
  Recogniser(const Baseline &baseline, llvm::ArrayRef<ReportedFile> files,
             const llvm::StringSet<> &passedOver, const llvm::DenseSet<const Finding *> &favoured)
      : passedOver(passedOver) {
    for (const auto &[entry, count] : baseline.counts)
      records.push_back({&entry, real(baseline.fileOf(entry)), count});
    // A finding takes the mildest entry that hides it.
    std::ranges::stable_sort(records, {}, [](const Record &each) { return each.entry->severity; });
    for (const ReportedFile &file : files)
      addClaims(file);
    // The gravest go first, since fewer entries can hide them.
    std::ranges::stable_sort(claims, std::greater(), [&](const Claim &claim) {
      return std::pair(claim.finding->severity, favoured.contains(claim.finding));
    });
  }

  Recognition run() {
    for (meaning = 0; meaning < meanings; ++meaning) {
      findInPlace();
      findInFormat1();
    }
    for (meaning = 0; meaning < meanings; ++meaning)
      findMoved();
    for (meaning = 0; meaning < meanings; ++meaning)
      findEdited();

    llvm::DenseSet<const Finding *> moved;
    for (const Claim &claim : claims)
      result.known.insert(claim.finding);
    for (const Claim &claim : claims)
      if (!claim.sites.empty())
        result.known.erase(claim.finding);
      else if (claim.hasMoved && claim.isAsked)
        moved.insert(claim.finding);
    result.moved = moved.size();
    for (const Record &record : records) {
      if (record.left > 0)
        result.unused[*record.entry] = record.left;
      if (record.left + record.lent > 0)
        result.unusedByAsked[*record.entry] = record.left + record.lent;
    }
    return std::move(result);
  }

private:
  struct Record {
    const Baseline::Entry *entry;
    llvm::StringRef file;
    size_t left;
    /// How many have gone to files that were not asked about.
    size_t lent = 0;
  };
  /// A finding on one target.
  struct Claim {
    const Finding *finding;
    llvm::StringRef file;
    /// Its own, and then the other stacks that the chip's name may have meant.
    std::vector<std::string> targets;
    /// Those that have no entry yet.
    std::vector<FaultSite> sites;
    bool isAsked;
    bool hasMoved = false;
  };
  /// What a site and an entry must agree in, beside the rule and the target.
  using Key = llvm::function_ref<std::string(llvm::StringRef file, const FaultSite &)>;
  /// Whether the entry stands for the site. It is asked with ever less that they must share.
  using Test = llvm::function_ref<bool(const Record &, Claim &, const FaultSite &, size_t overlap)>;

  llvm::StringRef real(const std::string &path) {
    std::string &known = realPaths[path];
    return known.empty() ? known = realPath(path) : known;
  }

  void addClaims(const ReportedFile &file) {
    const FileReport &report = *file.report;
    if (report.error.empty()) {
      reportsOn[real(report.path)].push_back(&report);
      for (const std::string &header : report.headers)
        reportsOn[header].push_back(&report);
    }
    for (const Finding &finding : report.findings) {
      const Claim claim{
          &finding, real(pathOf(report, finding)), {""}, sitesOf(report, finding), file.isAsked};
      // Another run may have found the same in a header.
      if (const std::optional<Location> &at = finding.location;
          at &&
          !seen.emplace(claim.file, at->cell, at->line, at->column, finding.rule, finding.severity)
               .second &&
          !file.isAsked) {
        result.known.insert(&finding);
        continue;
      }
      if (finding.impacts.empty())
        claims.push_back(claim);
      for (const Impact &impact : finding.impacts) {
        std::vector<std::string> &targets = claims.emplace_back(claim).targets;
        targets = {validUtf8(impact.target)};
        for (const Target &named : file.targets)
          for (const std::vector<std::string> names = named.names();
               const std::string &other : names)
            // A file of the user's has one name for all its meanings.
            if (llvm::count(names, impact.target) > (impact.target == other ? 1 : 0))
              targets.push_back(validUtf8(other));
        meanings = std::max(meanings, targets.size());
      }
    }
  }

  bool isOpen(const Claim &claim) const {
    return !claim.sites.empty() && meaning < claim.targets.size();
  }

  using Index =
      std::map<std::tuple<llvm::StringRef, llvm::StringRef, std::string>, std::deque<Record *>>;

  Index indexBy(Key key, bool isFormat1) {
    Index index;
    if (llvm::any_of(claims, [&](const Claim &claim) { return isOpen(claim); }))
      for (Record &record : records)
        if (const Baseline::Entry &entry = *record.entry;
            record.left > 0 && entry.severity.has_value() != isFormat1)
          index[{entry.rule, entry.target, key(record.file, entry.site)}].push_back(&record);
    return index;
  }

  /// Uses up one of the entry that passes, if any does.
  static const Record *take(std::deque<Record *> &alike, const Claim &claim,
                            llvm::function_ref<bool(const Record &)> test) {
    // Generated code can have thousands of findings that look the same.
    constexpr size_t maxTried = 256;
    const auto end = alike.begin() + std::min(alike.size(), maxTried);
    const auto found = std::find_if(alike.begin(), end, [&](Record *each) { return test(*each); });
    if (found == end)
      return nullptr;
    Record *record = *found;
    record->lent += !claim.isAsked;
    if (--record->left == 0)
      alike.erase(found);
    return record;
  }

  /// Pairs off the sites and the entries that have one key, those that share the most first.
  void pairOff(Key key, Test test, size_t mostAlike = 2 * statementsInContext) {
    Index index = indexBy(key, /*isFormat1=*/false);
    for (size_t wanted = mostAlike + 1; wanted-- > 0 && !index.empty();)
      for (Claim &claim : claims) {
        if (!isOpen(claim))
          continue;
        bool isWholeLine = false;
        std::erase_if(claim.sites, [&](const FaultSite &site) {
          const auto alike =
              index.find({claim.finding->rule, claim.targets[meaning], key(claim.file, site)});
          const Record *record =
              alike == index.end() ? nullptr : take(alike->second, claim, [&](const Record &each) {
                // How grave a fault is depends on the stack.
                return (meaning > 0 || each.entry->severity >= claim.finding->severity) &&
                       likenessOf(each.entry->site, site) >= wanted &&
                       test(each, claim, site, overlapOf(each.entry->site, site));
              });
          isWholeLine |= record && record->entry->site.shape == 0 && site.shape != 0;
          return record != nullptr;
        });
        // An entry with no shape does not count the faults on its line.
        if (isWholeLine)
          claim.sites.clear();
      }
  }

  void findInPlace() {
    auto always = [](const Record &, Claim &, const FaultSite &, size_t) { return true; };
    auto byText = [](llvm::StringRef file, const FaultSite &site) {
      return fmt::format("{}\n{}", file, site.place);
    };
    pairOff(
        [&](llvm::StringRef file, const FaultSite &site) {
          return fmt::format("{}\n{}\n{}", byText(file, site), site.shape,
                             fmt::join(site.context, " "));
        },
        always, /*mostAlike=*/0);
    pairOff(byText, always);
    pairOff(
        [](llvm::StringRef file, const FaultSite &site) {
          return fmt::format("{}\n{}\n{}", file, site.function, structureOf(site));
        },
        always);
  }

  /// Such an entry may be of any severity, so the gravest finding is the one that is left to show.
  void findInFormat1() {
    Index index = indexBy([](llvm::StringRef file,
                             const FaultSite &site) { return (file + "\n" + site.place).str(); },
                          /*isFormat1=*/true);
    for (Claim &claim : llvm::reverse(claims)) {
      if (index.empty() || !isOpen(claim))
        continue;
      const std::vector<std::string> places = stablePlacesOf(*claim.finding);
      const size_t found = llvm::count_if(places, [&](const std::string &place) {
        return take(index[{claim.finding->rule, claim.targets[meaning],
                           (claim.file + "\n" + validUtf8(place)).str()}],
                    claim, [](const Record &) { return true; });
      });
      if (found < places.size())
        continue;
      claim.sites.clear();
      result.hasGuessed |= claim.isAsked && exactPlacesOf(*claim.finding) != places;
    }
  }

  static std::string structureOf(const FaultSite &site) {
    return site.shape == 0 ? site.place : std::to_string(site.shape);
  }

  enum class Fate : uint8_t { Unknown, Remains, Gone };

  /// What has become of the entry's function, or of its file if it has none.
  Fate fateOf(const Record &record) {
    const std::string &function = record.entry->site.function;
    const auto [known, isNew] = fates.try_emplace({record.file, function});
    if (!isNew)
      return known->second;
    const auto reports = reportsOn.find(record.file);
    if (reports == reportsOn.end())
      return known->second = passedOver.contains(record.file) || isGone(record.file.str())
                                 ? Fate::Gone
                                 : Fate::Unknown;
    const bool remains = function.empty() || llvm::any_of(reports->second, [&](auto *report) {
                           return llvm::is_contained(report->functions, hashOfName(function));
                         });
    return known->second = remains ? Fate::Remains : Fate::Gone;
  }

  /// A fault that was mended must not excuse a like one elsewhere, so more than the expression has
  /// to show that this is the same code.
  bool isSameCode(const Record &record, Claim &claim, const FaultSite &site, size_t overlap) {
    const FaultSite &old = record.entry->site;
    const bool isSameStatement = overlap > 0 && old.context.front() == site.context.front();
    // `backward`, `step` and `eval` stand around faults everywhere, so a few like statements show
    // nothing. They are enough only where a name agrees too.
    constexpr size_t wholeBlock = 5;
    const bool wasExtracted =
        llvm::is_contained(site.callers, hashOfName(old.function)) ||
        (isSameStatement && overlap >= wholeBlock && old.operands == site.operands);
    const size_t size = old.context.size();
    const bool hasSameName = old.function == site.function;
    const bool isSameFile =
        llvm::sys::path::filename(record.file) == llvm::sys::path::filename(claim.file) ||
        movedFiles.contains({record.file, claim.file});
    const size_t larger = std::max(size, site.context.size());
    size_t needed = larger >= wholeBlock ? larger - 1 : larger;
    if (isSameFile)
      needed = hasSameName ? 1 : (size + 1) / 2;
    else if (hasSameName && larger > 2)
      needed = ((2 * larger) + 2) / 3;
    const bool wasRenamed =
        (overlap >= needed && size > 0) ||
        renames.contains({record.file, old.function, claim.file, site.function});
    if (!wasExtracted && !wasRenamed)
      return false;
    result.origins.emplace(record.file);
    const Fate fate = fateOf(record);
    // A finding with little around it cannot vouch for the others in its function, or its file.
    if (fate == Fate::Gone && wasRenamed && size > 1)
      renames.emplace(record.file, old.function, claim.file, site.function);
    if (fate == Fate::Gone && wasRenamed && size >= wholeBlock)
      movedFiles.emplace(record.file, claim.file);
    const bool isSame = fate == Fate::Gone || (fate == Fate::Remains && wasExtracted);
    claim.hasMoved |= isSame;
    return isSame;
  }

  void findMoved() {
    auto test = [&](const Record &record, Claim &claim, const FaultSite &site, size_t overlap) {
      return isSameCode(record, claim, site, overlap);
    };
    pairOff([](llvm::StringRef, const FaultSite &site) { return site.place; }, test);
    pairOff(
        [](llvm::StringRef, const FaultSite &site) { return site.function + structureOf(site); },
        test);
    pairOff([](llvm::StringRef, const FaultSite &site) { return structureOf(site); }, test);
  }

  /// A known fault is no newer for a cast or another argument, if it is about the same thing, and
  /// stands beside the same code.
  void findEdited() {
    std::map<std::pair<llvm::StringRef, std::string>, std::string> newNames;
    for (const auto &[oldFile, oldName, file, name] : renames)
      newNames[{oldFile, oldName}] = name;
    pairOff(
        [&](llvm::StringRef file, const FaultSite &site) {
          const auto renamed = newNames.find({file, site.function});
          return renamed == newNames.end() ? site.function : renamed->second;
        },
        [&](const Record &record, Claim &claim, const FaultSite &site, size_t overlap) {
          const FaultSite &old = record.entry->site;
          const bool sharesOperand =
              std::ranges::find_first_of(old.operands, site.operands) != old.operands.end();
          if (!(overlap > 0 && sharesOperand) && !namesPartOf(old, site) && !namesPartOf(site, old))
            return false;
          return (record.file == claim.file && old.function == site.function) ||
                 isSameCode(record, claim, site, overlap);
        });
  }

  const llvm::StringSet<> &passedOver;
  llvm::StringMap<std::string> realPaths;
  /// By real path. A header has those of the files that include it.
  llvm::StringMap<std::vector<const FileReport *>> reportsOn;
  std::vector<Record> records;
  std::vector<Claim> claims;
  std::set<std::tuple<llvm::StringRef, unsigned, unsigned, unsigned, llvm::StringRef, Severity>>
      seen;
  /// Which of each claim's targets is being looked for, and the most that any has.
  size_t meaning = 0;
  size_t meanings = 1;
  std::map<std::pair<llvm::StringRef, std::string>, Fate> fates;
  /// A file and a function, and what one of their findings shows that they have become.
  std::set<std::tuple<llvm::StringRef, std::string, llvm::StringRef, std::string>> renames;
  std::set<std::pair<llvm::StringRef, llvm::StringRef>> movedFiles;
  Recognition result;
};

} // namespace

Recognition recognise(const Baseline &baseline, llvm::ArrayRef<ReportedFile> files,
                      const llvm::StringSet<> &passedOver,
                      const llvm::DenseSet<const Finding *> &favoured) {
  return Recogniser(baseline, files, passedOver, favoured).run();
}

size_t hideFindings(FileReport &file, const llvm::DenseSet<const Finding *> &findings) {
  std::vector<Finding> left;
  for (Finding &finding : file.findings)
    if (!findings.contains(&finding))
      left.push_back(std::move(finding));
  const size_t count = file.findings.size() - left.size();
  file.findings = std::move(left);
  return count;
}

bool isGone(const std::string &file) {
  const std::error_code error = llvm::sys::fs::access(file, llvm::sys::fs::AccessMode::Exist);
  return error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory;
}

} // namespace tidy
