"""Training on rows that stay where Dask keeps them."""
