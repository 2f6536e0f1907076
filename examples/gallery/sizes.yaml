# Three cues of 1 s: for one pellet, for four, and for an air puff. Only some models take these sizes.
name: Large and aversive outcomes
task:
  cues: [A, B, C]
  iti_s: {min_s: 2, scale_s: 10, max_s: 60}
  trial_types:
    - {name: One pellet, cues: [{cue: A, off_s: 1}], rewards: [{at_s: 1}]}
    - {name: Four pellets, cues: [{cue: B, off_s: 1}], rewards: [{at_s: 1, size: 4}]}
    - {name: Air puff, cues: [{cue: C, off_s: 1}], rewards: [{at_s: 1, size: -1}]}
sweep:
  model.kind: [value_lstm, csc, presence, belief]
