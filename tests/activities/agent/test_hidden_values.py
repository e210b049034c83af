import pytest
from anthropic.lib.tools import ToolError

from activities.agent.hidden_values import with_hidden_values
from activities.secrets import redact

ONE, TWO = "ghp_" + "a1" * 18, "ghp_" + "b2" * 18
TEXT = f"a = {ONE}\nb = {TWO}\nf({ONE}, y={TWO})\n[\n {ONE}\n {TWO}\n]\nsay('[redacted]')\n"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.py").write_text(TEXT)
    return tmp_path / "a.py"


def as_edit(file, old, new):
    given = with_hidden_values(file, {"old_string": old, "new_string": new})
    return TEXT.replace(given["old_string"], given["new_string"])


def as_write(file, old, new):
    return with_hidden_values(file, {"content": redact(TEXT).replace(old, new)})["content"]


@pytest.mark.parametrize("change", [as_edit, as_write])
@pytest.mark.parametrize(
    ("old", "new", "real_old", "real_new"),
    [
        ("b = [redacted]", "c = [redacted]  # Why", f"b = {TWO}", f"c = {TWO}  # Why"),
        ("a = [redacted]\n", "", f"a = {ONE}\n", ""),
        ("f([redacted]", "g([redacted]", "f(", "g("),
        (
            "a = [redacted]\nb = [redacted]",
            "b = [redacted]\n  a = [redacted]",
            f"a = {ONE}\nb = {TWO}",
            f"b = {TWO}\n  a = {ONE}",
        ),
        ("say('[redacted]')", "log('[redacted]')", "say", "log"),
    ],
    ids=range(5),
)
def test_a_kept_placeholder_keeps_its_value(file, change, old, new, real_old, real_new):
    assert change(file, old, new) == TEXT.replace(real_old, real_new)


@pytest.mark.parametrize("change", [as_edit, as_write])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a = [redacted]", "a = [redacted]\nc = [redacted]"),
        ("a = [redacted]\nb = [redacted]", "c = [redacted]\nd = [redacted]"),
        ("[redacted], y=[redacted]", "y=[redacted], x=[redacted]"),
        ("[\n [redacted]\n [redacted]\n", "[\n [redacted]\n"),
    ],
    ids=range(4),
)
def test_a_placeholder_whose_value_is_unclear_is_refused(file, change, old, new):
    with pytest.raises(ToolError, match="Nothing was written"):
        change(file, old, new)


def test_only_a_file_that_uses_the_word_and_hides_nothing_takes_more_of_it(file):
    given = {"content": "x = '[redacted]'\ny = '[redacted]'\n"}
    file.write_text("x = '[redacted]'\n")

    assert with_hidden_values(file, given) == given
    with pytest.raises(ToolError):
        with_hidden_values(file.with_name("new.py"), given)
