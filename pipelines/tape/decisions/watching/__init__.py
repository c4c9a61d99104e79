"""Takes in and scores the files that an instrument writes to a folder."""
