import shutil
from pathlib import Path

import pytest
from temporalio.testing import WorkflowEnvironment

from activities.errors import Stop
from starter.server.program import find_program

CONDA = f"""#!/bin/sh
case "$*" in *"--channel conda-forge temporalio-cli") ;; *) exit 1 ;; esac
{shutil.which("mkdir")} -p "$4/bin"
echo from conda > "$4/bin/temporal"
{shutil.which("chmod")} +x "$4/bin/temporal"
"""


def write_program(file, text):
    file.write_text(text)
    file.chmod(0o755)
    return file


@pytest.fixture(autouse=True)
def sdk_download(monkeypatch, tmp_path):
    """An empty PATH, and in place of the SDK's download the files that it would leave."""
    files = {}

    async def start_local(download_dest_dir):
        for name, text in files.items():
            write_program(Path(download_dest_dir, name), text)
        raise RuntimeError("Failed starting Temporal dev server")

    monkeypatch.setattr(WorkflowEnvironment, "start_local", start_local)
    monkeypatch.setenv("PATH", str(tmp_path))
    return files


async def test_the_path_comes_first(tmp_path):
    write_program(tmp_path / "conda", CONDA)
    assert write_program(tmp_path / "temporal", "") == await find_program()


async def test_conda_installs_it_once(tmp_path):
    write_program(tmp_path / "micromamba", "#!/bin/sh\nexit 1")
    conda = write_program(tmp_path / "conda", CONDA)
    program = await find_program()
    conda.unlink()
    assert await find_program() == program
    assert program.read_text() == "from conda\n"


async def test_without_conda_the_sdk_downloads_it(sdk_download):
    sdk_download["temporal-cli-sdk-python-1.38.0"] = "from the SDK"
    assert (await find_program()).read_text() == "from the SDK"


async def test_half_a_download_is_no_program_and_the_user_is_told_how_to_install(sdk_download):
    sdk_download["temporal-cli-sdk-python-1.38.downloading"] = "half"
    with pytest.raises(Stop, match="brew install temporal"):
        await find_program()
