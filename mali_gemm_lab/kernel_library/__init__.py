"""Write the winners of a result set as a C library. The files in `c/` are copied as they are."""
