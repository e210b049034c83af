"""Builders of findings and reviews, with passing defaults."""

from domain.review.finding import Finding, Grade, Place
from domain.review.result import FileClass, ReadFile, ReviewResult
from domain.risk.level import Assessment, Risk


def finding(name, line=1, end_line=None, path="cart.py", deleted=False, **fields):
    defaults = {
        "id": f"id-{name}",
        "title": f"Title {name}",
        "place": Place(path=path, line=line, end_line=end_line or line, deleted=deleted),
        "evidence": f"evidence_{name}",
        "reason": f"Reason {name}.",
        "fix": f"Fix {name}.",
        "grade": Grade.SHOULD_FIX,
        "reviewers": ("code",),
    }
    return Finding(**defaults | fields)


def review(*findings, head="a" * 40, **fields):
    defaults = {
        "merge_base": "b" * 40,
        "read": (ReadFile(path="cart.py", file_class=FileClass.BACKEND),),
        "reviewers": ("code", "security"),
        "risk": Assessment(risk=Risk.LOW),
    }
    return ReviewResult(head=head, findings=findings, **defaults | fields)
