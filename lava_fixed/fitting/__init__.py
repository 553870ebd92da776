"""From samples and settings to a network."""
