"""Where the agent's own files are, by which its frames are told from the program's."""

from .unpatched import os

AGENT_FOLDER = os.path.dirname(os.path.abspath(__file__)) + os.sep
