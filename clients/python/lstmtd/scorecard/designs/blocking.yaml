# A is rewarded and B is not. Then each is rewarded together with a new cue, X or Y.
name: Blocking, phase 1
task:
  cues: [A, B, X, Y]
  iti_s: &gaps {min_s: 2, scale_s: 10, max_s: 60}
  trial_types:
    - {name: A, cues: [{cue: A, off_s: 2}], rewards: [{at_s: 2}]}
    - {name: B, cues: [{cue: B, off_s: 2}]}
sweep:
  model.kind: [lstm, value_lstm, csc, microstimulus, presence, belief, anccr]
then:
  - name: Blocking, phase 2
    task:
      iti_s: *gaps
      trial_types:
        - {name: AX, cues: [{cue: A, off_s: 2}, {cue: X, off_s: 2}], rewards: [{at_s: 2}]}
        - {name: BY, cues: [{cue: B, off_s: 2}, {cue: Y, off_s: 2}], rewards: [{at_s: 2}]}
probe:
  trials:
    - AX
    - {name: X alone, cues: [{cue: X, off_s: 2}]}
    - {name: Y alone, cues: [{cue: Y, off_s: 2}]}
