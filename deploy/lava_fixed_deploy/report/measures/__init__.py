"""What the report measures, a module for each kind of evidence."""
