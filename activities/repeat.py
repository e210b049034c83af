"""Making outside writes safe to repeat."""

import asyncio
from datetime import timedelta

from temporalio import activity


async def let_earlier_write_show(write_lag: timedelta) -> None:
    """Call before looking whether a write exists: a failed attempt may have made it, and reads lag."""
    if activity.in_activity() and activity.info().attempt > 1:
        await asyncio.sleep(write_lag.total_seconds())
