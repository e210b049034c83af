"""How a rule says that it cannot show a change to be harmless."""


class Unproven(Exception):
    """The change cannot be shown to be harmless. The message is the cause."""


class Guarded(Unproven):
    """And no trust may ever cover it."""
