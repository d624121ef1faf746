# Every scene that a study can select. See docs/workflow.md for adding your own.
catalogue:
  scenes:
    road_straight: {rendered: {road: straight}}
    road_curve: {rendered: {road: curve}}
    dave_straight1:
      prepared: scenes/dave_straight1
      description: Sully Chen's drive, corners by DeepBillboard's authors
    dave_curve1:
      prepared: scenes/dave_curve1
      description: Sully Chen's drive, corners by DeepBillboard's authors
    udacity_straight1:
      prepared: scenes/udacity_straight1
      description: Udacity, corners by DeepBillboard's authors
    kitti_straight1:
      prepared: scenes/kitti_straight1
      description: KITTI, corners by DeepBillboard's authors
    kitti_straight2:
      prepared: scenes/kitti_straight2
      description: KITTI, corners by DeepBillboard's authors
    kitti_curve1:
      prepared: scenes/kitti_curve1
      description: KITTI, corners by DeepBillboard's authors
    udacity_curve1:
      prepared: scenes/udacity_curve1
      description: Udacity, model-labelled corners
    udacity_curve2:
      prepared: scenes/udacity_curve2
      description: Udacity, model-labelled corners
    udacity_curve3:
      prepared: scenes/udacity_curve3
      description: Udacity, model-labelled corners
    udacity_straight2:
      prepared: scenes/udacity_straight2
      description: Udacity, model-labelled corners
