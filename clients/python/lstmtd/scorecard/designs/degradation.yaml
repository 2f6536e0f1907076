# Odour A is rewarded on 75% of its trials, and B never. Then the blank trials stay as they were, or
# bring uncued rewards, or bring the same rewards after a new odour C.
name: Contingency, phase 1
task:
  cues: [A, B, C]
  iti_s: &gaps {min_s: 6.4, scale_s: 2.4, max_s: 30}
  trial_types:
    - &A {name: A, weight: 2, cues: [{cue: A, off_s: 1}], rewards: &water [{at_s: 3.5, probability: 0.75}]}
    - &B {name: B, weight: 1, cues: [{cue: B, off_s: 1}], duration_s: 3.6}
    - &blank {name: blank, weight: 2}
model: {kind: belief}  # for `lstmtd run`, whose figure has no room for three groups of every model
then:
  - name: Contingency, phase 2
    task: {iti_s: *gaps}
    sweep:
      task.trial_types:
        - [*A, *B, *blank]
        - [*A, *B, {name: uncued, weight: 2, rewards: *water}]
        - [*A, *B, {name: C, weight: 2, cues: [{cue: C, off_s: 1}], rewards: *water}]
probe:
  trials: [A]
