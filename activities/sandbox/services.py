"""Servers that run beside a command, in its sandbox and its network, and end with it."""

import shlex
from collections.abc import Sequence

from domain.settings.repository import Service
from domain.text.excerpt import clip

_TENTHS_OF_A_SECOND = 900
# Without a `ready` command, a service is ready once one more socket listens.
_LISTENING = "$(cd /proc/net && cat tcp tcp6 unix 2>/dev/null | grep -c -e ' 0A ' -e ' 00010000 ')"
_START = """\
before={listening} tries=0 log="$TMPDIR/service-{number}"
{{ ( eval {command} ) >"$log" 2>&1 </dev/null || : >"$log.failed"; }} &
until ( eval {ready} ) >/dev/null 2>&1; do
    if [ -e "$log.failed" ] || [ $((tries += 1)) -gt {patience} ]; then
        tail -n 20 "$log"
        printf 'the service %s did not become ready: %s\\n' {name} "$(tail -n 1 "$log")"
        exit 127
    fi
    sleep 0.1
done
"""


def beside_services(command: str, services: Sequence[Service]) -> str:
    if not services:
        return command
    starts = (
        _START.format(
            number=number,
            listening=_LISTENING,
            command=shlex.quote(service.command),
            ready=shlex.quote(service.ready or f'[ "{_LISTENING}" -gt "$before" ] && sleep 0.2'),
            name=shlex.quote(clip(service.command, 60)),
            patience=_TENTHS_OF_A_SECOND,
        )
        for number, service in enumerate(services, start=1)
    )
    return "".join(starts) + f'"$(command -v bash || command -v sh)" -c {shlex.quote(command)}'
