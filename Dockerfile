FROM python:3.12-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/lstmtd
RUN /opt/lstmtd/bin/pip install --no-cache-dir ".[postgres,cluster,nwb]"

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home lstmtd && install -d -o lstmtd -m 700 /data /cache /certificates
COPY --from=build /opt/lstmtd /opt/lstmtd
USER 10001
ENV PATH=/opt/lstmtd/bin:$PATH LSTMTD_DATA_DIR=/data LSTMTD_CACHE_DIR=/cache NUMBA_CACHE_DIR=/cache
# Compiled code is filed by CPU, so on another CPU it is built anew at first use.
RUN lstmtd precompile
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/v1/health', trust_env=False).raise_for_status()"]
ENTRYPOINT ["lstmtd"]
CMD ["serve", "--host", "0.0.0.0"]
