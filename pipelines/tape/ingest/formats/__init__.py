"""One module for each kind of file. Each gives Measurements, in the file's own units."""
