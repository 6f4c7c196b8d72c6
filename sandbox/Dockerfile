# The runner is not part of the image: the bot mounts it, so an upgrade needs no new build.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates curl file git jq procps python-is-python3 python3 python3-pip \
        python3-venv sqlite3 unzip zip \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

# The root is read-only in a sandbox, so pip installs under $HOME there.
ENV PIP_BREAK_SYSTEM_PACKAGES=1 PIP_DISABLE_PIP_VERSION_CHECK=1 MPLBACKEND=Agg
RUN python3 -m pip install --no-cache-dir --only-binary :all: --root-user-action ignore \
    matplotlib openpyxl pandas pypdf
