# The default study: the built-in road, its rendered signs and 5,000 real digits. Works offline.
# Every key is described in docs/workflow.md; a key that is left out takes its default.
study: default  # results go to results/<study>/
seed: 0
mirror: null  # a read-only folder of prepared data sets, in place of downloads

# Names from config/catalogue/, or from your own `catalogue:`.
scenes: [road_straight, road_curve]
models: [road_dave_v1, road_dave_v2, road_dave_v3, road_epoch]
classifiers: [digits, signs]

billboard:
  size: [64, 64]  # rows and columns
  fast: {effort: 1}
  deepbillboard: {iterations: 25, start: gold, overlap: max}
  hazard: {speed_mph: 20, seconds: 0.33, off_track_m: 1}
  tuning: {direction: right, iterations: 50}

verification:
  images: 5  # of each classifier, at each layer

proofs:
  hardening: {steps: 500, pressure: 2}  # the built-in road's boards stand low

physical:
  loop: {drives: 20}  # past each board
