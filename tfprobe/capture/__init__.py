"""The supervisor: starts the program and samples it from outside."""
