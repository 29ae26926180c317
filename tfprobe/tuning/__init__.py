"""tune: runs short trials of a program under other settings, and finds the fastest."""
