study: default
seed: 0
scenes: []
models: []
classifiers: []
