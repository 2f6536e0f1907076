# Seven volumes, in µl, with the largest as a full reward. Each comes uncued, or after one odour.
name: Expectation and size
task:
  cues: [odour]
  iti_s: {min_s: 2, scale_s: 4.5, max_s: 30}
  trial_types:
    - {name: cued 0.1, weight: 7, cues: &odour [{cue: odour, off_s: 1}], rewards: [{at_s: 1.5, size: 0.005}]}
    - {name: cued 0.3, weight: 9, cues: *odour, rewards: [{at_s: 1.5, size: 0.015}]}
    - {name: cued 1.2, weight: 15, cues: *odour, rewards: [{at_s: 1.5, size: 0.06}]}
    - {name: cued 2.5, weight: 15, cues: *odour, rewards: [{at_s: 1.5, size: 0.125}]}
    - {name: cued 5, weight: 31, cues: *odour, rewards: [{at_s: 1.5, size: 0.25}]}
    - {name: cued 10, weight: 15, cues: *odour, rewards: [{at_s: 1.5, size: 0.5}]}
    - {name: cued 20, weight: 8, cues: *odour, rewards: [{at_s: 1.5, size: 1}]}
    - {name: uncued 0.1, weight: 7, rewards: [{at_s: 1.5, size: 0.005}]}
    - {name: uncued 0.3, weight: 9, rewards: [{at_s: 1.5, size: 0.015}]}
    - {name: uncued 1.2, weight: 15, rewards: [{at_s: 1.5, size: 0.06}]}
    - {name: uncued 2.5, weight: 15, rewards: [{at_s: 1.5, size: 0.125}]}
    - {name: uncued 5, weight: 31, rewards: [{at_s: 1.5, size: 0.25}]}
    - {name: uncued 10, weight: 15, rewards: [{at_s: 1.5, size: 0.5}]}
    - {name: uncued 20, weight: 8, rewards: [{at_s: 1.5, size: 1}]}
sweep:
  model.kind: [lstm, value_lstm, csc, microstimulus, presence, belief, anccr]
