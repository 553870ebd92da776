"""Running a Lava graph in a process of its own, which the host can always stop."""
