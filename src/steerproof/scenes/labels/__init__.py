"""Label formats: each is read into `Labels`."""
