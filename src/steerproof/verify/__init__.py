"""Searches for small changes that flip a classifier's decision."""
