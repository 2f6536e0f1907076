# Naive networks get rewards at random, 12 s apart on average. The cue never comes.
name: Uncued rewards
task:
  cues: [unused]
  iti_s: {min_s: 0.1, scale_s: 11.8, max_s: 120}
  trial_types:
    - {name: reward, rewards: [{at_s: 0}]}
training: {trials: 1000}
sweep:
  model.kind: [lstm, value_lstm, csc, microstimulus, presence, belief, anccr]
