"""What both networks are built from: the laser, its links, and their measurement."""
