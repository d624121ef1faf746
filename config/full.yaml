# After any other config: the papers' iteration counts, and long training. Hours, or a cluster.
# It shares that config's folder; add `--config study=NAME` to keep both sets of results.
catalogue:
  models:
    road_dave_v1: &long {training: {steps: 20000, batch: 32}}
    road_dave_v2: *long
    road_dave_v3: *long
    road_epoch: *long
    dave_v1: *long
    dave_v2: *long
    dave_v3: *long
    epoch: *long
  classifiers:
    digits: &longer {training: {steps: 20000}}
    signs: *longer
    mnist: *longer
    cifar10: *longer
    gtsrb: *longer

billboard:
  fast: {effort: 10}
  deepbillboard: {iterations: 400}
  tuning: {iterations: 1000}
  equal_time_models: all

proofs:
  hardening: {steps: 10000}
  rival_steps: 5000

physical:
  search: {deepbillboard: {iterations: 400}}
  road_effort: 1
  road_frames_per_route: 16

verification:
  dims: null  # the rounds of Tables 5.1 and 5.2
  proved_regions: null
  region_seconds: 5
  proof_seconds: 30
  timed_images: 5
  timed_rounds: null
  retraining_images: 1000
