"""`python -m starter` is `toban`."""

import sys

from starter.cli import main

sys.exit(main())
