"""Bytes at rest: the store, the Zarr groups in it, and the ledger that names them."""
