"""Downloads and data sets."""
