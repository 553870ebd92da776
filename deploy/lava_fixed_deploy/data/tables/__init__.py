"""Tables, as people save them. `reader.py` goes from a file to samples, by way of the rest."""
