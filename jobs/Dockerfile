# Runs `dbml run`. From the project's root:
#   docker build --file jobs/Dockerfile --tag dbml .
#   docker run --env DBML_URL dbml
FROM python:3.14-slim

WORKDIR /source
COPY pyproject.toml README.md ./
COPY dbml dbml
COPY jobs jobs
COPY migrations migrations
COPY sql sql
# This installs the folder itself, which has no version to pin.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir ".[postgres]" \
    && useradd --uid 10001 --create-home --home-dir /data dbml

USER 10001
WORKDIR /data
ENTRYPOINT ["dbml"]
CMD ["run"]
