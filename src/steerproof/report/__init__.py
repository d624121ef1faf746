"""Figures and tables. They read result files only, and never import TensorFlow."""
