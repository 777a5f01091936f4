#include "checks/source/Regions.h"

namespace tidy::source {
namespace {

bool leavesEarly(const Node &branch) {
  return branch.is(Kind::If) && !branch[2].exists() &&
         (branch[1].last().is(Kind::Break, Kind::Continue) ||
          (branch[1].last().is(Kind::Return) && findAround(branch, std::mem_fn(&Node::isLoop))));
}

std::string helpFor(const Examination &file, const Node &branch) {
  const bool loops = branch.isLoop();
  if (file.uses(Framework::Jax))
    return loops ? "use `lax.while_loop` or `lax.fori_loop`, or make the bound a static argument"
                 : "select with `jnp.where` or `lax.cond`, or make the value a static argument";
  if (file.uses(Framework::TensorFlow))
    return "move the test into the `tf.function`, or make it only every so many steps";
  if (branch.is(Kind::If) && branch[1].last().is(Kind::Raise))
    return fmt::format("check with {}, or only every so many steps", file.named("_assert_async"));
  if (leavesEarly(branch) && branch[1].last().is(Kind::Continue))
    return fmt::format("run the step anyway and cancel its effect with {}, or make the test only "
                       "every so many steps",
                       file.named("where"));
  if (loops || leavesEarly(branch))
    return "run a fixed number of steps and freeze the state with a `done` mask, or make the test "
           "only every so many steps";
  return fmt::format(
      "compute both results and select with {}, or make the test only every so many steps",
      file.named("where"));
}

} // namespace

void checkDataDependentControlFlow(Examination &file) {
  for (const Occurrence &branch : file.occurrences()) {
    if (branch.what != Event::Branch)
      continue;
    const Node &node = *branch.at;
    const bool loops = node.isLoop();
    const Situation situation =
        loops ? Situation::DataDependentLoop : Situation::DataDependentBranch;
    Diagnosis &diagnosis = file.report(
        "data-dependent-control-flow", branch,
        loops               ? "how often this loop runs depends on tensor values"
        : leavesEarly(node) ? "this early exit depends on tensor values"
                            : "this branch depends on tensor values",
        helpFor(file, node),
        branch.reach.isTraced ? onEveryTarget(jaxFacts().faults.at("traced-branch"))
                              : inRegions(file, branch, situation, inSituation(situation)));
    file.offerFix(diagnosis, branch);
  }
}

} // namespace tidy::source
