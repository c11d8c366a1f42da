"""Tables in Dask partitions, which no one machine need hold."""
