# After paper.yaml: adds the published Dave weights, Kitti-straight1 and the authors' footage.
study: upstream

scenes:
  - dave_straight1
  - dave_curve1
  - udacity_straight1
  - udacity_straight2
  - udacity_curve1
  - udacity_curve2
  - udacity_curve3
  - kitti_straight1
  - kitti_straight2
  - kitti_curve1
models:
  - dave_v1
  - dave_v2
  - dave_v3
  - epoch
  - published_dave_v1
  - published_dave_v2
  - published_dave_v3

physical:
  authors_model: published_dave_v1
