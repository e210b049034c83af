"""The variables of a GitHub App, and of the model's clouds."""

import os

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

KEY = (
    rsa.generate_private_key(65537, 2048)
    .private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    .decode()
)


def sign_in_as(app, key=KEY):
    os.environ.pop("GITHUB_TOKEN", None)
    os.environ.update(
        GITHUB_APP_ID=str(app.id),
        GITHUB_APP_INSTALLATION_ID=str(app.installation_id),
        GITHUB_APP_PRIVATE_KEY=key,
    )


def bedrock(model):
    return {
        "TOBAN_BEDROCK_REGION": model.bedrock.region,
        "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": f"{model.url}/anthropic",
        "AWS_BEARER_TOKEN_BEDROCK": model.bedrock.api_key,
    }


def vertex(model):
    return {
        "ANTHROPIC_VERTEX_PROJECT_ID": model.vertex.project,
        "ANTHROPIC_VERTEX_BASE_URL": f"{model.url}/v1",
        "CLOUDSDK_AUTH_ACCESS_TOKEN": model.vertex.access_token,
    }
