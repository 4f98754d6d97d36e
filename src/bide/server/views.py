"""The daemon's values as the API's shapes."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from datetime import timedelta
from typing import cast

from bide import shapes
from bide.clock import stamp
from bide.memory import Losses, Note, Tier
from bide.presence import Presence
from bide.routes import Route
from bide.runtime import Runtime
from bide.text.words import counted


def shown(presence: Presence, note: Note) -> shapes.NoteInfo:
    info: shapes.NoteInfo = {
        "id": note.id,
        "key": note.key,
        "note": note.content,
        "tier": note.tier.value,
        "memory_type": note.memory_type.value,
        "importance": note.importance,
        "tags": note.tags,
        "metadata": dict(note.metadata),
        "mentions": note.mentions,
        "origin": note.origin,
        "speaker": note.speaker,
        "gist": note.gist,
        "sources": note.sources,
        "related_memory_ids": note.related_memory_ids,
        "follows": note.follows,
        "lasting": note.lasting,
        "created_at": stamp(note.created_at),
        "updated_at": stamp(note.updated_at),
        "expires_at": stamp(note.expires_at) if note.expires_at else None,
        "reason": note.reason,
        "imported_from": note.imported_from,
    }
    if note.tier == Tier.FADING and note.expires_at:
        info["days_left"] = max(0, math.ceil((note.expires_at - presence.clock()) / timedelta(days=1)))
    return info


def all_shown(presence: Presence, notes: Iterable[Note]) -> list[shapes.NoteInfo]:
    return [shown(presence, note) for note in notes]


def route_info(presence: Presence, route: Route) -> shapes.RouteInfo:
    return {
        **_model_info(presence, route),
        "fallbacks": [_model_info(presence, each) for each in route.fallbacks],
    }


def _model_info(presence: Presence, route: Route) -> shapes.ModelInfo:
    return {
        "model": route.model,
        "effort": route.effort,
        "base_url": route.base_url,
        "context": route.context_tokens,
        "context_assumed": route.context is None,
        "context_source": route.context_source,
        "takes_tools": route.takes_tools,
        "has_key": presence.models.keys.get(presence.id, route) is not None,
        "notice": presence.models.notice(route),
    }


def presence_info(runtime: Runtime, presence: Presence) -> shapes.PresenceInfo:
    profile, stats = presence.profile, asdict(presence.memory.stats())
    info: shapes.PresenceInfo = {
        "id": profile.id,
        "name": profile.name,
        "created_at": stamp(profile.created_at),
        "route": route_info(presence, profile.routes["chat"]),
        "memory": shapes.MemoryStatus(**{name: stats[name] for name in shapes.MemoryStatus.__annotations__}),
        "waiting_messages": len(presence.inbox.waiting(presence.id)),
        "last_event": presence.events.last(presence.id),
        "usage": usage_info(presence, days=1),
    }
    summaries = {name: value for f in runtime.faculties for name, value in f.summary(presence).items()}
    return cast(shapes.PresenceInfo, info | summaries)


def usage_info(presence: Presence, *, days: int) -> shapes.UsageInfo:
    meter = presence.meter()
    tokens, dollars = meter.unattended()
    return {
        "daily_tokens": meter.limits.daily_tokens,
        "daily_usd": meter.limits.daily_usd,
        "unattended_today": tokens,
        "unattended_today_usd": dollars,
        "days": meter.days(days),
    }


def loss_info(losses: Losses) -> shapes.LossInfo:
    sentences: list[str] = []
    if losses.faded_notes:
        sentences.append(f"This moves {counted(losses.faded_notes, 'note')} to the bin at once.")
    counts = {"note": losses.erased_notes, "old message": losses.erased_turns}
    if erased := [counted(count, noun) for noun, count in counts.items() if count]:
        sentences.append(f"This erases {' and '.join(erased)} at once, with no undo.")
    return {
        "faded_notes": losses.faded_notes,
        "erased_notes": losses.erased_notes,
        "erased_turns": losses.erased_turns,
        "text": " ".join(sentences) or None,
    }
