# Build it from the repository's root: docker build --file deploy/Dockerfile --tag cutcard .

FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/cutcard \
    && /opt/cutcard/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[postgres,sso]' \
    && install -m 755 /source/deploy/cutcard-nightly /opt/cutcard/bin

FROM python:3.11-slim-bookworm
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN groupadd --gid 10021 cutcard \
    && useradd --uid 10021 --gid cutcard --home-dir /var/lib/cutcard --no-create-home --shell /usr/sbin/nologin cutcard \
    && install -d -o cutcard -g cutcard -m 700 /var/lib/cutcard /var/lib/cutcard-nightly /var/cache/cutcard
COPY --from=build /opt/cutcard /opt/cutcard
ENV PATH=/opt/cutcard/bin:$PATH CUTCARD_HOME=/var/lib/cutcard TMPDIR=/var/cache/cutcard
USER 10021:10021
VOLUME /var/lib/cutcard
EXPOSE 8021
# Not urllib, which would go through a proxy that the environment names.
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8021); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["cutcard", "serve", "--host", "0.0.0.0"]
