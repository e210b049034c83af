# From the repository's root: docker build -f deploy/docker/Dockerfile -t toban .
FROM python:3.12-slim-bookworm

# Add your repositories' toolchains here: their checks run in this image.
# GitPython ends a git command that hangs with the help of procps.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates git openssh-client passt procps tini \
    && rm -rf /var/lib/apt/lists/*

# For the Claude Code engine: --build-arg EXTRAS=bedrock,vertex,claude-code
ARG EXTRAS=bedrock,vertex
COPY . /src
RUN python -m venv /opt/toban \
    && /opt/toban/bin/pip install --no-cache-dir -c /src/constraints.txt "/src[$EXTRAS]" \
    && ln -s /opt/toban/bin/toban /usr/local/bin/toban \
    && useradd --uid 10001 --create-home toban \
    && install -d -o toban -m 700 /var/lib/toban

# Commands run in bubblewrap inside the container. That takes user namespaces, which Docker's
# default profiles deny: see security_opt in compose.yaml.
USER 10001
WORKDIR /home/toban
ENV TOBAN_HOME=/var/lib/toban TOBAN_CONFIG=/etc/toban/toban.toml
VOLUME /var/lib/toban
ENTRYPOINT ["tini", "--", "toban"]
CMD ["worker", "--schedules"]
