task:
  cues: [A, B]
  iti_s: {min_s: 2, scale_s: 10, max_s: 60}
  trial_types:
    - {name: juice, cues: [{cue: A, off_s: 1}], rewards: [{at_s: 1}]}
    - {name: puff, cues: [{cue: B, off_s: 1}], rewards: [{at_s: 1, size: -1}]}
model: {kind: csc}  # for `lstmtd run`; the scorecard puts each model here in turn
