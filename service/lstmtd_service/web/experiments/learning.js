// How one group learned, and the curves that groups share.
import { ask } from "../shared/api.js";
import { Chart } from "../shared/chart.js";
import { Select } from "../shared/controls.js";
import { useLoaded } from "../shared/hooks.js";
import { Loaded, Note, Section, Table } from "../shared/parts.js";
import { Figure, Takeaway } from "../shared/results.js";
import { choose } from "../shared/router.js";
import { html } from "../shared/view.js";
import { counted, LEARNED } from "../shared/words.js";
import { lineageOf, versionOf } from "./study.js";

const MEASURES = {
  dopamine_at_cue: ["Dopamine at the cue", "full rewards"],
  dopamine_at_trial_start: ["Dopamine at the trial's start", "full rewards"],
  dopamine_at_reward: ["Dopamine at the reward", "full rewards"],
  criterion: ["Share meeting the criterion", "share of networks"],
};
export const OUTCOMES = ["Learned", "Met criterion", "Median blocks to it", "Diverged"];

export function outcomesOf({ learned, reached_criterion, median_blocks_to_criterion, diverged, networks }) {
  const of = (count) => (count == null ? null : `${count} of ${networks}`);
  return [of(learned), of(reached_criterion), median_blocks_to_criterion, diverged];
}

// A group's curves, for each phase up to its own.
async function loadCurves(group, study) {
  const load = ({ experiment, condition }) =>
    ask(`experiments/${experiment.id}/curves`, { query: { condition: condition.index, each: false } });
  return {
    label: group.label,
    phases: (await Promise.all(lineageOf(group, study).map(load))).map(({ items }) => items[0]),
  };
}

// Phases follow each other. One that lacks the trial type leaves a gap.
function lineOf({ label, phases }, measure, type, withBand) {
  const line = { label, x: [], y: [], ...(withBand && { lower: [], upper: [] }) };
  for (const curves of phases) {
    const own = type && measure !== "criterion" ? curves.trial_types[type] : curves;
    const [before, centre] = [line.x.at(-1) ?? 0, own?.median?.[measure] ?? own?.mean[measure]];
    const parts = {
      x: curves.block.map((block) => block + before),
      y: centre,
      lower: own?.lower_quartile?.[measure],
      upper: own?.upper_quartile?.[measure],
    };
    for (const part of Object.keys(parts).filter((part) => line[part]))
      line[part] = line[part].concat(parts[part] ?? curves.block.map(() => null));
  }
  return line;
}

export function Curves({ groups, study, type }) {
  const version = groups
    .flatMap((group) => lineageOf(group, study))
    .map(versionOf)
    .join();
  const loaded = useLoaded(
    () => Promise.all(groups.map((group) => loadCurves(group, study))),
    groups.map(({ key }) => key),
    { version },
  );
  function show(all) {
    const types = [
      ...new Set(all.flatMap(({ phases }) => phases.flatMap((curves) => Object.keys(curves.trial_types)))),
    ];
    const chosen = types.includes(type) ? type : undefined;
    const charts = Object.entries(MEASURES).map(([measure, [title, unit]]) => {
      const lines = all.map((own) => lineOf(own, measure, chosen, all.length === 1));
      const range = measure === "criterion" ? [-0.03, 1.03] : undefined;
      return (
        lines.some(({ y }) => y.some((value) => value != null)) &&
        html`<${Chart} key=${measure} title=${title} lines=${lines} x="Block" y=${unit} fixedRange=${range} />`
      );
    });
    if (!charts.some(Boolean)) return html`<${Note}>No block has been trained yet.<//>`;
    return html`
      ${types.length > 1 && html`<div class="fields"><${Select} label="Trial type" value=${chosen} onChange=${(type) => choose({ type })} options=${[[undefined, "all together"], ...types]} /></div>`}
      <div class="grid">${charts}</div>
      <${Note}>${captionOf(all)}<//>
    `;
  }
  return html`<${Loaded} of=${loaded}>${show}<//>`;
}

function captionOf(all) {
  const { statistic, networks_used: used, networks_total: total } = all[0].phases.at(-1);
  const stopped =
    all.some(({ phases }) => phases.at(-1).networks_used.at(-1) < total) && used.length
      ? " Networks leave a curve when they stop or diverge, or have yet to train that far."
      : "";
  const earlier = all[0].phases.slice(0, -1).reduce((sum, { block }) => sum + (block.at(-1) ?? 0), 0);
  const phases = earlier
    ? ` Earlier phases come first${all.length > 1 ? ", each as long as its own group's was" : `, up to block ${earlier}`}.`
    : "";
  const what = statistic === "mean" ? "Mean" : all.length > 1 ? "Median" : "Median and quartiles";
  return `${what} of ${counted(total, "network")}${all.length > 1 ? " each" : ""}.${stopped}${phases}`;
}

export function Learning({ study, group, query, fileName }) {
  const { path, experiment, condition, label } = group;
  const own = { condition: condition.index };
  const keptTrials = experiment.spec.record.each_trial > 0 && experiment.spec.record.networks > 0;
  return html`
    <${Section} title="Learning of ${label}">
      <${Table} label="Outcome" headings=${OUTCOMES} rows=${[["only", ...outcomesOf(condition)]]} />
      <${Note}>${LEARNED}<//>
      <${Curves} groups=${[group]} study=${study} type=${query.type} />
      <${Takeaway}
        name=${[...fileName, query.type ? "learning curves by trial type" : "learning curves"]}
        path="${path}/curves"
        query=${{ ...own, by_trial_type: query.type && true }}
      />
    <//>
    <${Section} title="Trial by trial, for ${label}">
      ${
        keptTrials
          ? html`
              <${Figure}
                path="${path}/trials"
                query=${own}
                version=${experiment.status}
                alt="Heat map of dopamine by trial and time"
              />
              <${Takeaway} name=${[...fileName, "trial by trial"]} path="${path}/trials" query=${own} />
            `
          : html`<${Note}
              >This experiment kept no single trials. “Networks to record”, under “More settings”, asks for them.<//
            >`
      }
    <//>
  `;
}
