catalogue: {}
