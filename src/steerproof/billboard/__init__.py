"""Billboards that mislead a steering model: the searches, printability and metrics."""
