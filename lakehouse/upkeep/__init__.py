"""Looking after a lake: its status, corrections, checks, tidying and export."""
