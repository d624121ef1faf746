"""One description of a network, its readers, and whole-frame and windowed evaluation."""
