"""The keyword search attributes that every task sets. A Temporal namespace must register them."""

from enum import StrEnum


class Attribute(StrEnum):
    KIND = "TobanKind"
    REPOSITORY = "TobanRepository"
    RISK = "TobanRisk"
    PHASE = "TobanPhase"
    STATUS = "TobanStatus"
    SCOPE = "TobanScope"
