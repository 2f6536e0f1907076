# The reward comes 1 s after a tone ends. The tone lasts 2 s at first, and then 8 s.
name: Delay of 3 s
task:
  cues: [plus, minus]
  iti_s: &gaps {min_s: 0.1, scale_s: 30, max_s: 90}
  trial_types:
    - {name: plus, cues: [{cue: plus, off_s: 2}], rewards: [{at_s: 3}]}
    - {name: minus, cues: [{cue: minus, off_s: 2}]}
    # Never drawn. It gives the models that size themselves by the task room for the next phase.
    - {name: later, weight: 0, cues: [{cue: plus, off_s: 8}], rewards: [{at_s: 9}]}
sweep:
  model.kind: [lstm, value_lstm, csc, microstimulus, presence, belief, anccr]
then:
  - name: Delay of 9 s
    task:
      iti_s: *gaps
      trial_types:
        - {name: plus, cues: [{cue: plus, off_s: 8}], rewards: [{at_s: 9}]}
        - {name: minus, cues: [{cue: minus, off_s: 8}]}
probe:
  trials: [plus, minus]
