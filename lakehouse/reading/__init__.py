"""From a dataset's name and some selectors to blocks, or to a lazy xarray view."""
