// The live probe: choose a trial, move its cues and rewards, and see the networks answer.
import { ask } from "../shared/api.js";
import { Chart } from "../shared/chart.js";
import { Check, Checks, Field, Numeric, Select } from "../shared/controls.js";
import { useKept, useLoaded } from "../shared/hooks.js";
import { Loaded, More, Note, Section } from "../shared/parts.js";
import { Takeaway } from "../shared/results.js";
import { html } from "../shared/view.js";
import { rounded, unitOf } from "../shared/words.js";
import { versionOf } from "./study.js";

export const UNTRAINED = "The networks will answer once they have begun to train.";
export const loadChoices = ({ path, condition }) =>
  ask(`${path}/probe-choices`, { query: { condition: condition.index } });
export const optionsOf = (trials) =>
  trials.map(({ name, is_trained }) => [name, is_trained ? `${name} (trained)` : name]);

export function requestFor({ condition }, trials, networks) {
  const noneUsable = condition.learned === 0 || condition.diverged === condition.networks;
  return { condition: condition.index, networks: networks ?? (noneUsable ? "all" : null), store: false, trials };
}

export function LiveProbe(given) {
  const choices = useLoaded(() => loadChoices(given.group), []);
  return html`<${Section} title="Live probe of ${given.group.label}"
    ><${Loaded} of=${choices}>${(own) => html`<${Probe} choices=${own} ...${given} />`}<//><//
  >`;
}

// Each cue and reward of a trial, and a spare one of each that the trial lacks.
function handlesOf(trial, { cues, step_s }) {
  const end = Math.max(10 * step_s, ...trial.cues.map(({ off_s }) => off_s), ...trial.rewards.map(({ at_s }) => at_s));
  const [{ on_s, off_s } = { on_s: 0, off_s: end }] = trial.cues;
  const spare = cues
    .filter((cue) => !trial.cues.some((span) => span.cue === cue))
    .map((cue) => ({ cue, on_s, off_s, absent: true }));
  return {
    longest: rounded(Math.ceil((2.5 * end) / step_s) * step_s),
    cues: [...trial.cues, ...spare],
    rewards: [...trial.rewards, { at_s: end, size: 1, absent: true }],
  };
}

function playedOf({ cues, rewards }) {
  const present = (items) => items.filter((item) => !item.absent);
  // Rewards on one step add up.
  const steps = [...Map.groupBy(present(rewards), ({ at_s }) => at_s)].sort(([a], [b]) => a - b);
  return {
    cues: present(cues).map(({ cue, on_s, off_s }) => ({ cue, on_s, off_s })),
    rewards: steps.map(([at_s, own]) => ({ at_s, size: own.map(({ size }) => size ?? 1).reduce((a, b) => a + b) })),
  };
}

function Probe({ study, choices, group, fileName }) {
  // Groups with the same trials share one probe, so that they can be compared.
  const [state, setState] = useKept(`probe of ${study[0].id} ${JSON.stringify(choices.trials)}`, {});
  const trial = choices.trials.find(({ name }) => name === state.like) ?? choices.trials[0];
  const { handles = handlesOf(trial, choices) } = state;
  const lesion = (state.lesion ?? []).filter((cell) => cell < choices.cells);
  const networks = group.condition.learned == null ? undefined : state.networks;
  const played = playedOf(handles);
  const changed = lesion.length > 0 || JSON.stringify(played) !== JSON.stringify(playedOf(trial));
  const times = {
    cues: played.cues,
    us_at_s: played.rewards.map(({ at_s }) => at_s),
    us_size: played.rewards.map(({ size }) => size),
  };
  const live = { name: `${trial.name.slice(0, 150)}, changed`, like: trial.name, ...times, lesion };
  const body = requestFor(group, changed ? [trial.name, live] : [trial.name], networks);
  // An answer keeps the trial that it is of, so it can stay up while the next is on its way.
  const load = async () => ({ ...(await ask(`${group.path}/probe-summaries`, { body })), played });
  const answer = useLoaded(load, [body], { version: versionOf(group), kept: true });

  const move = (list, place) => (changes) =>
    setState({
      ...state,
      handles: { ...handles, [list]: handles[list].with(place, { ...handles[list][place], ...changes }) },
    });
  const limits = { step: choices.step_s, max: handles.longest };
  const cells = Array.from({ length: choices.cells }, (_, cell) => [cell, `cell ${cell}`]);
  const shared = async () => `probes/${(await ask(`${group.path}/probes`, { body: { ...body, store: true } })).id}`;
  return html`
    <div class="row takeaway">
      <${Select}
        label="Trial"
        value=${trial.name}
        onChange=${(like) => setState({ like, lesion, networks })}
        options=${optionsOf(choices.trials)}
      />
      ${changed && html`<button onClick=${() => setState({ like: trial.name, networks })}>Put everything back</button>`}
    </div>
    <div class="grid handles">
      ${handles.cues.map((span, k) => html`<${CueHandles} span=${span} limits=${limits} onChange=${move("cues", k)} />`)}
      ${handles.rewards.map((reward, k) => {
        const label =
          k === trial.rewards.length
            ? `${k ? "Another" : "A"} reward`
            : trial.rewards.length > 1
              ? `Reward ${k + 1}`
              : "Reward";
        return html`<${RewardHandles}
          label=${label}
          reward=${reward}
          limits=${limits}
          onChange=${move("rewards", k)}
        />`;
      })}
    </div>
    ${answer.error?.kind === "unfinished" ? html`<${Note}>${UNTRAINED}<//>` : html`<${Loaded} of=${answer}>${(own) => html`<${Answer} answer=${own} cues=${choices.cues} />`}<//>`}
    ${
      (cells.length > 0 || group.condition.learned != null) &&
      html`
        <${More} title="Which networks, and lesions" open=${lesion.length || networks}>
          ${
            group.condition.learned != null &&
            html`
              <div class="fields">
                <${Select}
                  wide
                  label="Networks"
                  value=${networks}
                  onChange=${(networks) => setState({ ...state, networks })}
                  options=${[[undefined, "those that learned, if they are at least half"], ["learned", "those that learned"], "all"]}
                />
              </div>
            `
          }
          ${cells.length > 0 && html`<${Checks} legend="Silence these cells" options=${cells} value=${lesion} onChange=${(lesion) => setState({ ...state, lesion })} />`}
        <//>
      `
    }
    <${Takeaway}
      name=${[...fileName, `probe ${changed ? live.name : trial.name}`]}
      path="${group.path}/probes"
      body=${body}
      shared=${shared}
    />
  `;
}

const Slider = ({ label, value, min = 0, limits, onChange }) => html`
  <${Field} label="${label} ${value} s">
    ${(tie) => html`<input ...${tie} type="range" min=${min} ...${limits} value=${value} onInput=${({ target }) => onChange(rounded(Number(target.value), 9))} />`}
  <//>
`;

function CueHandles({ span: { cue, on_s, off_s, absent }, limits, onChange }) {
  const lasts = rounded(off_s - on_s, 9);
  const place = (on, length) => onChange({ on_s: on, off_s: rounded(on + length, 9) });
  return html`
    <div>
      <${Check} label="Cue ${cue}" value=${!absent} onChange=${(on) => onChange({ absent: !on })} />
      ${
        !absent &&
        html`
          <${Slider} label="${cue} starts at" value=${on_s} limits=${limits} onChange=${(on) => place(on, lasts)} />
          <${Slider}
            label="${cue} lasts"
            value=${lasts}
            min=${limits.step}
            limits=${limits}
            onChange=${(length) => place(on_s, length)}
          />
        `
      }
    </div>
  `;
}

const RewardHandles = ({ label, reward: { at_s, size, absent }, limits, onChange }) => html`
  <div>
    <${Check} label=${label} value=${!absent} onChange=${(on) => onChange({ absent: !on })} />
    ${
      !absent &&
      html`
        <${Slider} label="${label} at" value=${at_s} limits=${limits} onChange=${(at_s) => onChange({ at_s })} />
        <${Numeric}
          label="Size of ${label.toLowerCase()}"
          usual="1"
          value=${size}
          onChange=${(size) => onChange({ size })}
        />
      `
    }
  </div>
`;

function Answer({ answer: { time_s: x, trials, titles, model, population, note, played }, cues }) {
  const [[name, own], usual] = Object.entries(trials).sort(([a], [b]) => b.length - a.length);
  const chart = ([signal, title]) => {
    const { median: y, lower_quartile: lower, upper_quartile: upper } = own.signals[signal];
    const lines = [
      { label: name, x, y, lower, upper },
      ...(usual ? [{ label: usual[0], x, y: usual[1].signals[signal].median, faint: true }] : []),
    ];
    const unit = unitOf(model.signals.find((item) => item.name === signal));
    return html`<${Chart}
      key=${signal}
      title=${title}
      lines=${lines}
      x="Time in the trial (s)"
      y=${unit}
      stimuli=${played}
      cues=${cues}
    />`;
  };
  return html`
    <div class="grid">${Object.entries(titles).map(chart)}</div>
    <${Note}>Median and quartiles of ${population}. Bars are cues, ▼ is a reward and ✖ an aversive outcome. ${note}<//>
  `;
}
