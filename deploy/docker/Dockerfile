# From the repository's root, for linux/amd64 or linux/arm64:
#   docker build -f deploy/docker/Dockerfile -t passerby:0.2.0 .

FROM python:3.14-slim AS build
COPY requirements.lock /source/
RUN python -m venv /opt/passerby \
    && /opt/passerby/bin/pip install --no-cache-dir --require-hashes -r /source/requirements.lock
COPY . /source
RUN /opt/passerby/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.14-slim
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data passerby \
    && install --directory --owner passerby --group passerby --mode 700 /data
COPY --from=build /opt/passerby /opt/passerby
# numba compiles for the processor that it finds, so its cache belongs in the volume.
ENV PATH=/opt/passerby/bin:$PATH PASSERBY_HOME=/data NUMBA_CACHE_DIR=/data/cache
USER 10001:10001
WORKDIR /data
VOLUME /data
ENTRYPOINT ["passerby"]
CMD ["run", "/etc/passerby/site.toml"]
