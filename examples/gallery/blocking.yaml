# A is rewarded alone, and then together with B. The control meets A and B together from the start.
name: Blocking, phase 1
task:
  cues: [A, B]
sweep:
  model.kind: [lstm, csc, microstimulus, presence]
  task.trial_types:
    - - name: A
        cues: [{cue: A, off_s: reward}]
        rewards: [{at_s: 1.0}]
    - - &compound
        name: AB
        cues: [{cue: A, off_s: reward}, {cue: B, off_s: reward}]
        rewards: [{at_s: 1.0}]
then:
  - name: Blocking, phase 2
    task:
      trial_types: [*compound]
probe:
  warm_up_trials: 0  # long features of a warm-up trial would outlast the gap
  trials:
    - {name: A alone, cues: [{cue: A, off_s: 1.1}], us_at_s: []}
    - {name: B alone, cues: [{cue: B, off_s: 1.1}], us_at_s: []}
