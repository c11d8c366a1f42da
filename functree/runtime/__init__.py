"""What kernels stand on: compiling, vectors, sorting, threads and the collector."""
