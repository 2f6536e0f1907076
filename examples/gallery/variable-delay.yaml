# After Starkweather et al. (2017): a 1 s odour, then water at a variable time, always or on 90%.
name: Variable delay
step_s: 0.2
task:
  cues: [odour]
  iti_s: {min_s: 2, scale_s: 12, max_s: 60}
training: {blocks: 2000}
sweep:
  model.kind: [lstm, csc, microstimulus, presence]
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
    - {name: Reward at 2 s, us_at_s: [2.0]}
    - {name: Reward at 2.8 s, us_at_s: [2.8]}
    - omission
