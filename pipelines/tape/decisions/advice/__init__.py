"""The window of settings in which a tape bonds well enough, and the fastest of them."""
