# Two tones and a sure reward, 2 s apart.
name: Serial cues
task:
  cues: [first, second]
  iti_s: {min_s: 2, scale_s: 10, max_s: 60}
  trial_types:
    - name: both
      cues: [{cue: first, off_s: 0.5}, {cue: second, on_s: 2, off_s: 2.5}]
      rewards: [{at_s: 4}]
record: {each_trial: 5000}
sweep:
  model.kind: [lstm, value_lstm, csc, microstimulus, presence, belief, anccr]
probe:
  trials:
    - both
    - {name: first only, cues: [{cue: first, off_s: 0.5}]}
