// A task: a paradigm, or trial types with their cues and rewards.
import { Problem, Select } from "../shared/controls.js";
import { Note } from "../shared/parts.js";
import { html } from "../shared/view.js";
import { counted } from "../shared/words.js";
import { isTable, SpecChoice, SpecList, SpecNumber, SpecText } from "./draft.js";

const OWN = "own";
const TASKS = [
  ["delay", "Delay conditioning"],
  ["trace", "Trace conditioning"],
  ["extended", "Extended conditioning"],
  [OWN, "My own trial types"],
];

export function Task({ task, resolved, inheritedCues }) {
  const {
    paradigm,
    trial_types: types,
    sequence,
    iti_s,
    background_rewards_per_s,
    interval_s = 1,
    reward_probability,
  } = task.value ?? {};
  const own = Boolean(types || task.value?.cues) && !paradigm;

  function changeTask(choice) {
    const shared = { iti_s, background_rewards_per_s };
    if (choice !== OWN)
      return task.set({
        ...shared,
        paradigm: choice,
        ...(!own && { interval_s: task.value?.interval_s, reward_probability }),
      });
    const [cue] = inheritedCues?.length && inheritedCues[0] !== "cs" ? inheritedCues : ["tone"];
    const span = { cue, off_s: paradigm === "delay" ? "reward" : (resolved?.cs_duration_s ?? 1) };
    const first = { name: "rewarded", cues: [span], rewards: [{ at_s: interval_s, probability: reward_probability }] };
    task.set({ ...shared, cues: cue === "tone" ? [cue] : inheritedCues, trial_types: [first] });
  }

  const cues = task.value?.cues ?? inheritedCues ?? [];
  const addType = () =>
    task.at("trial_types").push({ name: `type ${(types?.length ?? 0) + 1}`, cues: [{ cue: cues.at(-1), off_s: 1 }] });
  return html`
    <h3>Task</h3>
    <${Problem} name=${task.name} />
    <div class="fields">
      <${SpecChoice}
        place=${task.at("paradigm")}
        label="Task"
        value=${own ? OWN : paradigm}
        onChange=${changeTask}
        options=${TASKS}
      />
      ${
        own
          ? html`<${SpecList}
              place=${task.at("cues")}
              label="Cues"
              each=${String}
              usual=${inheritedCues?.join(", ")}
            />`
          : html`
              <${SpecNumber} place=${task.at("interval_s")} label="Interval, cue to reward (s)" usual="1" />
              <${SpecNumber}
                place=${task.at("cs_duration_s")}
                label="The cue lasts (s)"
                usual=${resolved?.cs_duration_s}
              />
              <${SpecNumber} place=${task.at("reward_probability")} label="Probability of reward" usual="1" />
            `
      }
      ${!sequence && html`<${Gaps} gaps=${task.at("iti_s")} />`}
      <${SpecNumber} place=${task.at("background_rewards_per_s")} label="Uncued rewards a second" usual="0" />
    </div>
    ${sequence && html`<${Note}>Each block replays a fixed sequence of ${counted(sequence.length, "trial")}, which is in the text below.<//>`}
    ${
      own &&
      html`
        <${Problem} name=${task.at("trial_types").name} />
        ${task.at("trial_types").items.map((type, k) => html`<${TrialType} type=${type} number=${k + 1} cues=${cues} />`)}
        <p><button type="button" onClick=${addType}>Add a trial type</button></p>
      `
    }
  `;
}

function Gaps({ gaps }) {
  const form = Array.isArray(gaps.value) ? "uniform" : gaps.value && "exponential";
  const starts = { uniform: [4, 6], exponential: { min_s: 2, scale_s: 10, max_s: 60 } };
  const parts = {
    uniform: [
      [0, "Shortest gap (s)"],
      [1, "Longest gap (s)"],
    ],
    exponential: [
      ["min_s", "Shortest gap (s)"],
      ["scale_s", "Mean wait after that (s)"],
      ["max_s", "Longest gap (s)"],
    ],
  };
  return html`
    <${SpecChoice}
      place=${gaps}
      label="Gaps between trials"
      value=${form}
      onChange=${(choice) => gaps.set(starts[choice])}
      options=${[[undefined, "default (4 to 6 s)"], "uniform", "exponential"]}
    />
    <${Parts} of=${gaps} parts=${parts[form] ?? []} />
  `;
}

// Emptying one of a pair must not move the other.
const Parts = ({ of, parts }) =>
  parts.map(
    ([key, label]) =>
      html`<${SpecNumber} place=${of.at(key)} label=${label} onChange=${(value) => of.at(key).set(value ?? null)} />`,
  );

function TrialType({ type, number, cues }) {
  const [spans, rewards] = [type.at("cues"), type.at("rewards")];
  return html`
    <fieldset class="card">
      <legend>Trial type ${number}</legend>
      <div class="fields">
        <${SpecText} place=${type.at("name")} label="Its name" />
        <${SpecNumber} place=${type.at("weight")} label="Weight, against the others" usual="1" />
        <${SpecNumber} place=${type.at("duration_s")} label="Lasts at least (s)" />
      </div>
      ${[type, spans, rewards].map((place) => html`<${Problem} name=${place.name} />`)}
      ${spans.items.map((span, k) => html`<${Item} place=${span} title="Cue ${k + 1}"><${Span} span=${span} cues=${cues} /><//>`)}
      ${rewards.items.map((reward, k) => html`<${Item} place=${reward} title="Reward ${k + 1}"><${Reward} reward=${reward} spans=${spans.value ?? []} /><//>`)}
      <div class="row">
        <button type="button" onClick=${() => spans.push({ cue: cues.at(-1), off_s: 1 })}>Add a cue</button>
        <button type="button" onClick=${() => rewards.push({ at_s: 1 + rewards.items.length })}>Add a reward</button>
        <button type="button" class="quiet" onClick=${() => type.set(undefined)}>Remove trial type ${number}</button>
      </div>
    </fieldset>
  `;
}

const Item = ({ place, title, children }) => html`
  <div class="item" role="group" aria-label=${title}>
    <div class="fields narrow">${children}</div>
    <${Problem} name=${place.name} />
    <button type="button" class="quiet" onClick=${() => place.set(undefined)}>Remove ${title.toLowerCase()}</button>
  </div>
`;

function Span({ span, cues }) {
  const ending = span.value.off_s === "reward" ? "reward" : "duration_s" in span.value ? "duration_s" : "off_s";
  const change = (choice) =>
    span.merge({ off_s: { reward: "reward", off_s: 1 }[choice], duration_s: choice === "duration_s" ? 1 : undefined });
  return html`
    <${SpecChoice} place=${span.at("cue")} label="Cue" options=${cues} />
    <${Time} time=${span.at("on_s")} label="Starts" usual="0" />
    <${Select}
      label="Ending"
      value=${ending}
      onChange=${change}
      options=${[
        ["off_s", "at a time"],
        ["duration_s", "after a while"],
        ["reward", "with the reward"],
      ]}
    />
    ${ending !== "reward" && html`<${Time} time=${span.at(ending)} label=${ending === "off_s" ? "Ends" : "Lasts"} />`}
  `;
}

function Reward({ reward, spans }) {
  const anchors = [...new Set(spans.map(({ cue }) => cue))].flatMap((cue) => [
    [{ after_onset_of: cue }, `${cue}'s onset`],
    [{ after_offset_of: cue }, `${cue}'s end`],
  ]);
  const anchor = anchors.find(([own]) => Object.entries(own).every(([key, cue]) => reward.value[key] === cue))?.[0];
  const change = (own) => reward.merge({ after_onset_of: undefined, after_offset_of: undefined, ...own });
  return html`
    <${Time} time=${reward.at("at_s")} label="Reward comes" />
    <${Select}
      label="Counted from"
      value=${anchor}
      onChange=${change}
      options=${[[undefined, "the trial's start"], ...anchors]}
    />
    <${SpecNumber} place=${reward.at("probability")} label="Probability" usual="1" />
    <${SpecNumber} place=${reward.at("size")} label="Size (below 0: aversive)" usual="1" />
  `;
}

// A fixed time, or one that is drawn on each trial.
function Time({ time, label, usual }) {
  const form = isTable(time.value) ? Object.keys(time.value).find((key) => time.value[key] != null) : undefined;
  const starts = { choice: [1, 2], uniform: [1, 2], normal: { mean_s: 2, sd_s: 0.5, min_s: 1, max_s: 3 } };
  const parts = {
    uniform: [
      [0, "From (s)"],
      [1, "To (s)"],
    ],
    normal: [
      ["mean_s", "Mean (s)"],
      ["sd_s", "SD (s)"],
      ["min_s", "From (s)"],
      ["max_s", "To (s)"],
    ],
  };
  const options = [[undefined, "fixed"], ["choice", "one of a few"], "uniform", "normal"];
  return html`
    <${Select}
      label=${label}
      name=${form && time.name}
      value=${form}
      onChange=${(choice) => time.set(choice ? { [choice]: starts[choice] } : 1)}
      options=${options}
    />
    ${!form && html`<${SpecNumber} place=${time} label="${label} (s)" usual=${usual} onChange=${(value) => time.set(value ?? (usual ? undefined : null))} />`}
    ${form === "choice" && html`<${SpecList} place=${time.at("choice")} label="Times (s)" onChange=${(items) => time.at("choice").set(items ?? [])} />`}
    ${form && html`<${Parts} of=${time.at(form)} parts=${parts[form] ?? []} />`}
  `;
}
