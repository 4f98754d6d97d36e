"""Notes as mem0 and Mneno write them."""

from typing import Any

from bide.memory.notes import MemoryType
from bide.memory.transfer.fields import Fields, as_list, as_object, clean, read_time
from bide.memory.transfer.records import Entry, Spool

MNENO_FORMAT = "mneno.memory_export"
MNENO_VERSION = 1

_MEM0_PAGE = 20
_TYPES = {kind.value: kind for kind in MemoryType}


def read_mem0(record: Fields, spool: Spool) -> Entry:
    expiry = read_time(record.get("expiration_date"), spool.zone)
    return Entry(
        format="mem0",
        content=record.text("memory"),
        source_id=record.text("id"),
        created_at=spool.time(record.get("created_at")),
        updated_at=spool.time(record.get("updated_at")),
        tags=_tags(record.get("categories")),
        metadata=as_object(record.get("metadata")),
        retired="expired" if expiry and expiry < spool.now else "",
        user=clean(record.text("user_id")),
    )


def mem0_warnings(page: Fields, results: int) -> list[str]:
    """`page` is the object around the results, if there was one."""
    total = page.text("count")
    if page.text("next") or (total.isdecimal() and float(total) > results):
        sign = "says that there are more results"
    elif results == _MEM0_PAGE and not total:
        sign = f"has exactly {_MEM0_PAGE} results, which is mem0's default limit"
    else:
        return []
    return [f"The mem0 dump {sign}, so it is probably cut short. Fetch the rest and import that too."]


def read_mneno(record: Fields, spool: Spool) -> Entry:
    status = "superseded" if record.text("superseded_by") else record.word("status")
    return Entry(
        format="mneno",
        content=record.text("content"),
        source_id=record.text("id"),
        created_at=spool.time(record.get("created_at")),
        updated_at=spool.time(record.get("updated_at")),
        memory_type=_TYPES.get(record.word("memory_type"), MemoryType.SEMANTIC),
        importance=_importance(record.get("importance")),
        tags=_tags(record.get("tags")),
        metadata=as_object(record.get("metadata")),
        retired=status if status in ("superseded", "archived") else "",
    )


def _tags(value: object) -> list[str]:
    tags = (clean(tag) for tag in as_list(value) if isinstance(tag, str))
    return list(dict.fromkeys(tag for tag in tags if tag))


def _importance(value: Any) -> float:
    try:
        number = float(str(value).replace(",", "."))
    except ValueError:
        return 0.5
    return number if 0 <= number <= 1 else 0.5
