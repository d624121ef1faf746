"""Frames and corners: readers, tracker, projection and colour calibration."""
