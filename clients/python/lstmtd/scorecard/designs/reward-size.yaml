# Cues of 2 s for three sizes of reward, sure or at even odds.
name: Reward size
task:
  cues: [A, B, C, D, E]
  iti_s: {min_s: 2, scale_s: 10, max_s: 60}
  trial_types:
    - name: small at 50%
      cues: [{cue: A, off_s: 2}]
      rewards: [{at_s: 2, size: 0.1, probability: 0.5}]
    - name: medium at 50%
      cues: [{cue: B, off_s: 2}]
      rewards: [{at_s: 2, size: 0.3, probability: 0.5}]
    - name: medium
      cues: [{cue: C, off_s: 2}]
      rewards: [{at_s: 2, size: 0.3, probability: 1}]
    - name: large at 50%
      cues: [{cue: D, off_s: 2}]
      rewards: [{at_s: 2, size: 1, probability: 0.5}]
    - name: large
      cues: [{cue: E, off_s: 2}]
      rewards: [{at_s: 2, size: 1, probability: 1}]
sweep:
  model.kind: [lstm, value_lstm, csc, microstimulus, presence, belief, anccr]
probe:
  trials:
    - small at 50%
    - medium at 50%
    - medium
    - large at 50%
    - large
    - {name: uncued small, like: unexpected, us_size: 0.1}
    - {name: uncued large, like: unexpected, us_size: 1}
