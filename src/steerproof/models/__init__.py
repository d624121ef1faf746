"""Architectures, training and model cards."""
