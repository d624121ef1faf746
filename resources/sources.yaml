# Where real data comes from. Each key is a path under results/downloads, and in a mirror.

repositories:
  deepxplore:
    url: https://github.com/peikexin9/deepxplore
    commit: 7ab6a0246c9244195f11ce37ed60b35a1132208e
  udacity:
    url: https://github.com/udacity/self-driving-car
    commit: aa7fe7a77d397de27bf8d2ce0e48576337b162f0
  uniada:
    url: https://github.com/UniAdaRepo/UniAda
    commit: aed8ce7ab0d850101a466fa64fe7f82e5edc54cb
  deepbillboard:
    url: https://github.com/deepbillboard/DeepBillboard
    commit: d332f8f728b57b89f5438e107aa0dada7f1b19e2

# Repository, then path. A file keeps its name. So does a folder, but a final / takes its content.
folders:
  udacity:
    deepxplore: [Driving/testing/center]
    udacity: [challenges/challenge-2/CH2_final_evaluation.csv]
  scenes/dave_straight1: {uniada: [data/real_world/digital_Dave_straight1/]}
  scenes/dave_curve1: {uniada: [data/real_world/digital_Dave_curve1/]}
  scenes/kitti_straight2: {uniada: [data/real_world/digital_Kitti_straight2/]}
  scenes/kitti_curve1: {uniada: [data/real_world/digital_Kitti_curve1/]}
  # The paper's Udacity-straight1 is straight2 in that repository.
  scenes/udacity_straight1: {uniada: [data/real_world/digital_Udacity_straight2/]}
  scenes/kitti_straight1: {deepbillboard: [Digital/digital_Kitti_straight1/]}
  physical/white: {deepbillboard: [Physical/white/]}
  physical/green: {deepbillboard: [Physical/green/]}
  dave_weights: {deepxplore: [Driving/Model1.h5, Driving/Model2.h5, Driving/Model3.h5]}
  imagenet:
    deepxplore:
      - ImageNet/seeds/ILSVRC2012_test_00000001.JPEG
      - ImageNet/seeds/ILSVRC2012_test_00000003.JPEG
      - ImageNet/seeds/ILSVRC2012_test_00000005.JPEG

files:
  mnist.npz:
    url: https://storage.googleapis.com/tensorflow/tf-keras-datasets/mnist.npz
    sha256: 731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1
  archives/cifar10.tar.gz:  # the binary edition, since the Python one is made of pickles
    url: https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz
    sha256: c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd
  archives/gtsrb_train.zip:
    url: https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370/GTSRB_Final_Training_Images.zip
    sha256: d32ac4b5fa9a1cbd1994768413902e8193599d9434cf0a8eb9cfd00a6d3a290c
  archives/gtsrb_test.zip:
    url: https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370/GTSRB_Final_Test_Images.zip
    sha256: 48ba6fab7e877eb64eaf8de99035b0aaecfbc279bee23e35deca4ac1d0a837fa
  archives/gtsrb_test_labels.zip:
    url: https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370/GTSRB_Final_Test_GT.zip
    sha256: f94e5a7614d75845c74c04ddb26b8796b9e483f43541dd95dd5b726504e16d6d
  vgg16.safetensors:
    url: https://huggingface.co/timm/vgg16.tv_in1k/resolve/b8d8aa2dd860af9233c8c67385a8097fd6c35d3f/model.safetensors
    sha256: 57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8
