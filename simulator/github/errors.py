"""What GitHub answers when it says no."""

from typing import Any, TypeVar

T = TypeVar("T")


class Refusal(Exception):
    """An error reply. The arranging methods raise it too, where GitHub would refuse a person."""

    def __init__(self, status: int, message: str, *errors: str | dict[str, str]) -> None:
        super().__init__(status, message, *errors)
        self.status = status
        self.message = message
        self.errors = errors

    def body(self) -> dict[str, Any]:
        return {
            "message": self.message,
            **({"errors": list(self.errors)} if self.errors else {}),
            "documentation_url": "https://docs.github.com/rest",
            "status": str(self.status),
        }


def not_found() -> Refusal:
    return Refusal(404, "Not Found")


def found(value: T | None) -> T:
    if value is None:
        raise not_found()
    return value


def invalid(resource: str, field: str, message: str = "") -> Refusal:
    detail = {"code": "custom", "message": message} if message else {"code": "invalid"}
    return Refusal(422, "Validation Failed", {"resource": resource, "field": field, **detail})


def unprocessable(message: str) -> Refusal:
    """The other form of a 422, which the review endpoints use: errors as plain strings."""
    return Refusal(422, "Unprocessable Entity", message)
