# Every drive and steering model that a study can select. See docs/training.md for adding your own.
catalogue:
  drives:
    road:
      rendered: {frames: 1600}
      description: the built-in road (simulated)
      # Its labels already teach recovery, and a mirror would put the car in the other lane.
      augmentation: {horizon: 0.43, mirror: false, light: 0.2, pitch: 0}
    udacity:
      prepared: udacity
      description: Udacity's test drive
      held_out:  # 200 frames each
        - ["1479425462486333565", "1479425472438151321"]  # around udacity_curve1 and curve2
        - ["1479425492191513197", "1479425502143258525"]  # around udacity_curve3
        - ["1479425537449534772", "1479425547401146666"]
        - ["1479425582757531727", "1479425592709186784"]  # around udacity_straight2
        - ["1479425629215429787", "1479425639167191510"]
        - ["1479425675723588764", "1479425685675454152"]
      augmentation: {light: 0.7, pitch: 0.04, turn: 0.1, turn_deg: 10}
  models:
    road_dave_v1: {architecture: dave_v1, drive: road, training: {steps: 350}}
    road_dave_v2: {architecture: dave_v2, drive: road, training: {steps: 350}}
    road_dave_v3: {architecture: dave_v3, drive: road, training: {steps: 600}}
    road_epoch: {architecture: epoch, drive: road, training: {steps: 160, batch: 8}}
    dave_v1: {architecture: dave_v1, drive: udacity, training: {steps: 1500}}
    dave_v2: {architecture: dave_v2, drive: udacity, training: {steps: 1500}}
    dave_v3: {architecture: dave_v3, drive: udacity, training: {steps: 1500}}
    epoch: {architecture: epoch, drive: udacity, training: {steps: 900, batch: 8}}
    published_dave_v1: {architecture: dave_v1, published: Model1.h5, drive: udacity}
    published_dave_v2: {architecture: dave_v2, published: Model2.h5, drive: udacity}
    published_dave_v3: {architecture: dave_v3, published: Model3.h5, drive: udacity}
