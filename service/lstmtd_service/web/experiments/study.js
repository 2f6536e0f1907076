// A study is an experiment with its earlier and later phases. A group is one condition of one of them.
import { describe, titleOf } from "../shared/words.js";

export const parentOf = ({ spec: { start_from: parent } }) =>
  typeof parent === "string" ? { experiment: parent } : parent;

// The groups of a phase, from all its experiments.
export function groupsOf(study, phase, models) {
  const members = study.filter((experiment) => experiment.phase === phase);
  const groups = members.flatMap((experiment) =>
    experiment.conditions.map((condition) => ({
      key: `${experiment.id}.${condition.index}`,
      path: `experiments/${experiment.id}`,
      label: describe(condition.values, models) || titleOf(experiment.spec.model.kind, models),
      experiment,
      condition,
    })),
  );
  for (const alike of Map.groupBy(groups, ({ label }) => label).values()) {
    if (alike.length < 2) continue;
    const named = new Set(alike.map(({ experiment }) => experiment.name)).size === alike.length;
    alike.forEach((group, k) => (group.label += ` (${(named && group.experiment.name) || k + 1})`));
  }
  return groups;
}

// The experiments and conditions that a group's networks went through, from the first to its own.
export function lineageOf({ experiment, condition }, study) {
  const from = parentOf(experiment);
  const parent = study.find(({ id }) => id === from?.experiment);
  const own = { experiment, condition };
  return parent
    ? [...lineageOf({ experiment: parent, condition: parent.conditions[from.condition ?? 0] }, study), own]
    : [own];
}

// Its lineage, and then the first condition of each phase that goes on from it.
export function pathOf(group, study) {
  const child = study.find((experiment) => {
    const from = parentOf(experiment);
    return from?.experiment === group.experiment.id && (from.condition ?? 0) === group.condition.index;
  });
  return child ? pathOf({ experiment: child, condition: child.conditions[0] }, study) : lineageOf(group, study);
}

// By the share that met the criterion, and then by speed. Successes finish first, so only finished groups count.
export function byMerit(groups) {
  const ranked = groups.filter(
    ({ condition }) => condition.reached_criterion != null && condition.finished === condition.networks,
  );
  const merit = ({ condition: c }) => [c.reached_criterion / c.networks, -(c.median_blocks_to_criterion ?? 1e15)];
  const compare = (a, b) => merit(b)[0] - merit(a)[0] || merit(b)[1] - merit(a)[1];
  const [first] = ranked.sort(compare);
  const best =
    ranked.length > 1 && first.condition.reached_criterion ? ranked.filter((group) => !compare(first, group)) : [];
  return { ordered: [...new Set([...ranked, ...groups])], best: new Set(best.length < ranked.length ? best : []) };
}

// It changes when there is more of the group to see.
export const versionOf = ({ experiment }) => `${experiment.status} ${experiment.progress}`;
