name: CS+ and CS-
task:
  cues: [tone, light]
  trial_types:
    - name: CS plus
      cues: [{cue: tone, off_s: reward}]
      rewards: [{at_s: 1.0}]
    - name: CS minus
      cues: [{cue: light, off_s: 1.1}]
sweep:
  model.kind: [lstm, csc, microstimulus, presence]
