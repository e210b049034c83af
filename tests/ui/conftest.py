import asyncio
import json
import shutil
import subprocess
import sys

import pytest
from playwright.async_api import async_playwright


@pytest.fixture
async def address(world):
    """Of `toban ui`, in a process of its own."""
    command = [sys.executable, "-P", "-m", "starter", "ui", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as serving:
        try:
            yield json.loads(await asyncio.to_thread(serving.stdout.readline))["url"]
        finally:
            serving.kill()


@pytest.fixture
async def page():
    async with async_playwright() as playwright:
        program = shutil.which("chromium")
        assert program, "Chromium is missing; `make test-ui` installs it"
        browser = await playwright.chromium.launch(executable_path=program)
        opened = await browser.new_page()
        opened.set_default_timeout(60_000)
        errors = []
        opened.on("pageerror", lambda error: errors.append(error))  # noqa: PLW0108
        yield opened
        await browser.close()
        assert errors == []
