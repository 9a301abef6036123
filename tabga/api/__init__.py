"""The Python API: the one place that wires a problem, a search and a history together."""

from tabga.api.progress import Progress
from tabga.api.result import Result
from tabga.api.search import Candidate, Search, run

__all__ = ["Candidate", "Progress", "Result", "Search", "run"]
