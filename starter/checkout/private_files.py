"""Files that exist to hold secrets. No scanner recognises every password in one."""

import os
from pathlib import Path

from pathspec import GitIgnoreSpec

from activities.secret_shapes import PRIVATE_KEY, find_shapes

_NAMES = """
.env .env.* .env-* .env_* *.env .envrc .dev.vars .flaskenv .secrets .secrets.*
*.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.keytab *.ovpn
id_rsa* id_dsa* id_ecdsa* id_ed25519* .ssh/ .aws/ .gnupg/ .kube/ kubeconfig *.kubeconfig
.netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials .vault-token .vault_pass*
*.tfvars *.tfvars.json *.tfstate *.tfstate.* credentials.json credentials.toml credentials.y*ml
secrets.json secrets.toml secrets.y*ml client_secret*.json service?account*.json
!*.pub !*.example !*.sample !*.template !*.dist !example.env !sample.env
"""
_PRIVATE = GitIgnoreSpec.from_lines(_NAMES.split())
_START = 200


def is_private(root: Path, path: bytes) -> bool:
    """By its name, or because it begins as a key does."""
    file = root / os.fsdecode(path)
    if _PRIVATE.match_file(os.fsdecode(path).lower()):
        return True
    if file.is_symlink() or not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as stream:
        start = stream.read(_START).decode("utf-8-sig", "replace").lstrip("-\r\n ")
    return any(each.start == 0 and each.kind == PRIVATE_KEY for each in find_shapes(start))
