"""`doctor`."""

import typer

from starter import output
from starter.doctor.diagnosis import Health, diagnose
from starter.options import ConfigOption, JsonOption


async def doctor(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Check the set-up and say how to fix it.

    It tries git, Temporal, the sandbox, the store and each credential, and sends the model one
    tiny request. Then it runs the set-up and checks of the checkout that you are in, or else of
    every repository in the settings, on a fresh worktree. It exits with 1 if anything failed.
    """
    show = output.progress if as_json else output.say
    findings = []
    async for finding in diagnose(config):
        findings.append(finding)
        show(f"{finding.status:8} {finding.name:9} {finding.detail}")
        if finding.mend:
            show(f"{'':8} {'to fix':9} {finding.mend}")
    healthy = all(finding.status is not Health.FAILED for finding in findings)
    if as_json:
        output.print_json({"ok": healthy, "checks": findings})
    if not healthy:
        raise typer.Exit(1)
