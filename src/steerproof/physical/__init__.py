"""The physical protocol and closed-loop drives."""
