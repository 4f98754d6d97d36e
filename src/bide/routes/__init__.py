"""The models that a presence runs on. Importing this loads no vendor's library."""

from bide.routes.failures import ContextOverflow, Patience, ToolsUnsupported
from bide.routes.messages import Answer, Message, Prompt, ToolCall, ToolResult, ToolSpec
from bide.routes.pool import Routes
from bide.routes.route import Route

__all__ = [
    "Answer",
    "ContextOverflow",
    "Message",
    "Patience",
    "Prompt",
    "Route",
    "Routes",
    "ToolCall",
    "ToolResult",
    "ToolSpec",
    "ToolsUnsupported",
]
