# A is rewarded, unless X comes with it. B and Y are controls, which are never rewarded.
name: Conditioned inhibition
task:
  cues: [A, B, X, Y]
  iti_s: {min_s: 2, scale_s: 10, max_s: 60}
  trial_types:
    - {name: A, cues: [{cue: A, off_s: 2}], rewards: [{at_s: 2}]}
    - {name: AX, cues: [{cue: A, off_s: 2}, {cue: X, off_s: 2}]}
    - {name: B, cues: [{cue: B, off_s: 2}]}
    - {name: BY, cues: [{cue: B, off_s: 2}, {cue: Y, off_s: 2}]}
sweep:
  model.kind: [lstm, value_lstm, csc, microstimulus, presence, belief, anccr]
probe:
  trials:
    - A
    - {name: AX rewarded, like: AX, us_at_s: [2]}
    - {name: X alone, cues: [{cue: X, off_s: 2}], us_at_s: []}
    - {name: Y alone, cues: [{cue: Y, off_s: 2}], us_at_s: []}
