FROM python:3.14-slim-trixie AS build
RUN pip install --no-cache-dir uv==0.14.1
ENV UV_LINK_MODE=copy UV_PROJECT_ENVIRONMENT=/opt/fairslate UV_PYTHON_DOWNLOADS=never
WORKDIR /src
# The dependencies first, so that a change to the code leaves their layer in the build cache.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra postgres --no-install-project
COPY README.md LICENSE ./
COPY app ./app
RUN uv sync --frozen --no-dev --extra postgres --no-editable

FROM python:3.14-slim-trixie
# A container that is given another user id runs in group 0.
RUN useradd --uid 10001 --no-create-home fairslate \
    && install -d -o fairslate -g 0 -m 770 /data \
    && install -d -o fairslate /var/cache/fairslate
COPY --from=build /opt/fairslate /opt/fairslate
# numba's cache is for one CPU model unless it is told otherwise.
ENV PATH=/opt/fairslate/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/fairslate \
    NUMBA_CPU_NAME=generic \
    FAIRSLATE_DATA_DIR=/data \
    FAIRSLATE_HOST=0.0.0.0 \
    FAIRSLATE_PORT=8000
USER 10001
WORKDIR /data
RUN python -c "from fairslate.api.warm_up import KERNELS; [compile() for compile in KERNELS.values()]"
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import os, urllib.request; urllib.request.urlopen(f'http://127.0.0.1:{os.environ[\"FAIRSLATE_PORT\"]}/ready')"]
CMD ["fairslate", "serve"]
