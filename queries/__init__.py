"""The SQL library, one view a file. Names that start with an underscore are private."""
