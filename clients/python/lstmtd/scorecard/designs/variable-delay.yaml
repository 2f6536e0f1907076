# An odour of 1 s, then water at a variable time: always, or on 90% of trials.
name: Variable delay
task:
  cues: [odour]
  iti_s: {min_s: 1, scale_s: 12, max_s: 70}
sweep:
  model.kind: [lstm, value_lstm, csc, microstimulus, presence, belief, anccr]
  task.trial_types:
    - - name: 100% rewarded
        cues: [{cue: odour, off_s: 1}]
        rewards:
          - at_s: &delay {normal: {mean_s: 2, sd_s: 0.5, min_s: 1.2, max_s: 2.8}}
    - - name: 90% rewarded
        cues: [{cue: odour, off_s: 1}]
        rewards:
          - {at_s: *delay, probability: 0.9}
probe:
  trials:
    - {name: Reward at 1.2 s, us_at_s: [1.2]}
    - {name: Reward at 1.6 s, us_at_s: [1.6]}
    - {name: Reward at 2 s, us_at_s: [2.0]}
    - {name: Reward at 2.4 s, us_at_s: [2.4]}
    - {name: Reward at 2.8 s, us_at_s: [2.8]}
