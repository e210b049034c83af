"""Install the `temporal` program the way Toban does, unless it is there."""

import asyncio
import sys

from activities.errors import Stop
from starter.server.program import find_program

try:
    asyncio.run(find_program())
except Stop as stop:
    sys.exit(stop.message)
