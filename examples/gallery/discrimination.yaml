# One cue of 1 s ends in a reward, and another does not.
name: CS+ and CS-
task:
  cues: [tone, light]
  iti_s: {min_s: 2, scale_s: 10, max_s: 60}
  trial_types:
    - name: CS plus
      cues: [{cue: tone, off_s: 1}]
      rewards: [{at_s: 1}]
    - name: CS minus
      cues: [{cue: light, off_s: 1}]
sweep:
  model.kind: [lstm, value_lstm, csc, microstimulus, presence, belief, anccr]
