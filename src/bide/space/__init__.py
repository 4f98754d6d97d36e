"""A lasting home folder in a bubblewrap sandbox, with limits, a list of allowed hosts and one socket out."""

from bide.space.calls import Calls
from bide.space.home import Space, empty_trash
from bide.space.hosts import Host
from bide.space.limits import Limits, Outcome
from bide.space.process import Job
from bide.space.rules import Rules
from bide.space.sandbox import Sandbox

__all__ = ["Calls", "Host", "Job", "Limits", "Outcome", "Rules", "Sandbox", "Space", "empty_trash"]
