class TfprobeError(Exception):
    """Raised for bad input. The command line shows the message as one line and exits 2."""


class QueryError(TfprobeError):
    """A mistake in a query or a rule, and so no fault of the run's."""
