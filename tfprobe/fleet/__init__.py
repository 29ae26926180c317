"""Many runs at once: each is worked on alone, here or on a Dask cluster, and one that is damaged stops nothing."""
