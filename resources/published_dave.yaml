# The card of DeepXplore's three Dave models. The catalogue gives each one's file and architecture.
file: Model1.h5
architecture: dave_v1
colour: bgr
offset: [-103.939, -116.779, -123.68]  # the ImageNet means
output_map: 2atan
degrees_per_unit: 57.29578
trained_on: Udacity's training drives, by DeepXplore's authors
