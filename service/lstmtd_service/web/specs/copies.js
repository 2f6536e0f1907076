// New experiments that start from stored ones.
import { ask, Refusal } from "../shared/api.js";
import { startFrom, tidied, withValue } from "./draft.js";

const SECTIONS = ["model", "training", "record", "search"];
const FIELDS = [["seed"], ["networks"], ["preset"], ["step_s"], ["precision"], ["task", "cs_duration_s"]];

async function resolved(spec) {
  try {
    return JSON.stringify((await ask("estimates", { body: spec })).spec);
  } catch (error) {
    if (!(error instanceof Refusal) || error.passing) throw error;
  }
}

// A stored spec has its defaults filled in. Left there, they would not follow another model or task.
// So each field goes if the server makes the same spec without it.
async function asTyped(stored) {
  const whole = { ...tidied(stored), ...(stored.search && { search: tidied(stored.search) }) };
  const wanted = await resolved(whole);
  async function without(spec, paths) {
    const shorter = paths.reduce((rest, path) => withValue(rest, path, undefined), spec);
    if ((await resolved(shorter)) === wanted) return shorter;
    const half = paths.length >> 1;
    return half ? without(await without(spec, paths.slice(0, half)), paths.slice(half)) : spec;
  }
  const paths = [...FIELDS, ...SECTIONS.flatMap((name) => Object.keys(whole[name] ?? {}).map((key) => [name, key]))];
  const typed = wanted ? await without(whole, paths) : whole;
  return { ...tidied(typed), ...(typed.search && { search: typed.search }) };
}

// `phases` are a study's experiments, from its first to its last.
export async function copy(phases, name) {
  const [first, ...later] = await Promise.all(phases.map(({ spec }) => asTyped(spec)));
  const then = later.map(({ start_from, ...phase }) => phase);
  startFrom({ ...first, name: `Copy of ${first.name ?? name}`.slice(0, 200), ...(then.length && { then }) }, name);
}

export async function trainFurther({ path, experiment, condition }, name) {
  const { spec } = await ask(`${path}/conditions/${condition.index}`);
  const { task, training } = await asTyped(spec);
  const start_from = { experiment: experiment.id, condition: condition.index };
  startFrom({ name: `After ${name}`.slice(0, 200), start_from, task, training }, name);
}
