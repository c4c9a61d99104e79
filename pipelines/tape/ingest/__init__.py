"""From instrument files to scans in a lake."""
