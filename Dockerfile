FROM python:3.12-slim-trixie AS build
WORKDIR /source
RUN python -m venv /opt/lstmtd
# The libraries come first, so that a change to our own code does not install them again.
COPY pyproject.toml .
RUN python -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
extras = [project['optional-dependencies'][name] for name in ('postgres', 'cluster', 'nwb')]; \
print(*sum(extras, project['dependencies']), sep='\n')" > requirements.txt \
    && /opt/lstmtd/bin/pip install --no-cache-dir -r requirements.txt

FROM build AS wheel
COPY . .
RUN /opt/lstmtd/bin/pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .

FROM python:3.12-slim-trixie
# Trixie's pg_dump is for PostgreSQL 17 and earlier. `lstmtd backup` needs it.
RUN apt-get update && apt-get install -y --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home lstmtd \
    && install -d -o lstmtd -m 700 /data /cache /certificates
COPY --from=build /opt/lstmtd /opt/lstmtd
COPY --from=wheel /wheel /wheel
RUN /opt/lstmtd/bin/pip install --no-cache-dir --no-deps --no-index /wheel/*.whl
USER 10001
ENV PATH=/opt/lstmtd/bin:$PATH LSTMTD_DATA_DIR=/data LSTMTD_CACHE_DIR=/cache NUMBA_CACHE_DIR=/cache
# Compiled code is filed by CPU, so on another CPU it is built anew at first use.
RUN lstmtd precompile
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/v1/health', trust_env=False).raise_for_status()"]
ENTRYPOINT ["lstmtd"]
CMD ["serve", "--host", "0.0.0.0"]
