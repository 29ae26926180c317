"""Starts the agent in every Python that inherits tfprobe's PYTHONPATH. Any Python must be able to parse this."""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def start_agent():  # type: ignore[no-untyped-def]
    # Loaded by path under a private name: putting tfprobe's folder on sys.path would expose all its neighbours.
    package = type(sys)("_tfprobe_agent")
    package.__path__ = [os.path.dirname(HERE)]
    sys.modules[package.__name__] = package
    __import__("_tfprobe_agent.startup").startup.start()


def run_hidden_sitecustomize():  # type: ignore[no-untyped-def]
    this_module = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this_module)


if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    try:
        if sys.hexversion >= 0x03090000 and "TFPROBE_SPOOL" in os.environ and "_tfprobe_agent" not in sys.modules:
            start_agent()  # type: ignore[no-untyped-call]
    finally:
        run_hidden_sitecustomize()  # type: ignore[no-untyped-call]
