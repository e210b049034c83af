"""What one review was asked to do."""

from domain.value import Value


class ReviewOptions(Value):
    fix: bool = False
    post: bool = False
