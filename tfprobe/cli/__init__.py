"""The command line, one module per command. Heavy imports are made late so that help is quick."""
