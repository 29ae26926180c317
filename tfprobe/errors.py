class TfprobeError(Exception):
    """Bad input. The command line shows the message as one line and exits 2."""
