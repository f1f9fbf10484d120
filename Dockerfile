FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/aevatar
WORKDIR /source
# Dependencies first, so that a change to the source does not install them again.
COPY requirements.txt .
RUN /opt/aevatar/bin/pip install --no-cache-dir --no-deps --requirement requirements.txt
COPY . .
RUN /opt/aevatar/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
COPY --from=build /opt/aevatar /opt/aevatar
# For `aevatar backup`. This release of Debian has the client that matches compose.yaml's server.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --no-create-home aevatar \
    && install --directory --owner aevatar --group aevatar --mode 0700 /data /data/files
ENV PATH=/opt/aevatar/bin:$PATH AEVATAR_DATA_DIR=/data
USER 10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["aevatar"]
CMD ["serve", "--host", "0.0.0.0"]
