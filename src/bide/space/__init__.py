"""A lasting home folder in a bubblewrap sandbox, with limits, a list of allowed hosts and one socket out."""

from bide.space.home import Space, empty_trash
from bide.space.limits import Limits, Outcome
from bide.space.rules import Host, Rules
from bide.space.sandbox import Job, Sandbox
from bide.space.sockets import Calls

__all__ = ["Calls", "Host", "Job", "Limits", "Outcome", "Rules", "Sandbox", "Space", "empty_trash"]
