"""The built-in road: a simulated world, car, printer and camera."""
