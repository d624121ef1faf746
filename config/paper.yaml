# The papers' data: real scenes, Udacity, MNIST, CIFAR-10 and GTSRB, with models trained here.
# Needs downloads, or `--config mirror=FOLDER`.
study: paper

scenes:
  - dave_straight1
  - dave_curve1
  - udacity_straight1
  - udacity_straight2
  - udacity_curve1
  - udacity_curve2
  - udacity_curve3
  - kitti_straight2
  - kitti_curve1
models: [dave_v1, dave_v2, dave_v3, epoch]
classifiers: [mnist, cifar10, gtsrb]

billboard:
  tuning: {scene: udacity_curve1, model: dave_v1, direction: left, iterations: 100}

verification:
  images: 20
  timed_images: 2
  timed_rounds: 20
  retraining_images: 100

proofs:
  hardening: {steps: 1200, pressure: 0.8}
  rival_steps: 600
  closed_loop: false  # the default study has it, on the built-in road's own model
