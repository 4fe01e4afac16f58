# Both are Debian or Ubuntu, with the same Python and pip on the path. The newest anndata needs 3.12.
ARG BASE=python:3.12-slim
ARG BUILDER_BASE=python:3.12

# mat-io has no wheel for ARM, so this stage has a compiler, and the image does not.
FROM ${BUILDER_BASE} AS wheels
RUN pip wheel --no-deps --wheel-dir /wheels "mat-io>=1.0"

FROM ${BASE}

# PyTorch's CPU build. docker-compose.gpu.yml sets the index to one with a CUDA build.
ARG TORCH_VERSION=2.13.0
ARG TORCH_INDEX_URL=https://download.pytorch.org/whl/cpu

# For Chinese, Japanese and Korean names in a figure's PDF or PNG
RUN apt-get update && apt-get install -y --no-install-recommends fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/*

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1
RUN pip install --index-url "${TORCH_INDEX_URL}" "torch==${TORCH_VERSION}"

COPY pyproject.toml README.md LICENSE /src/
COPY icer /src/icer
COPY icer_core /src/icer_core
COPY app /src/app
COPY worker /src/worker
COPY migrations /src/migrations
COPY --from=wheels /wheels /wheels
RUN pip install /wheels/*.whl "/src[anndata]"

# A real account, since torch looks up the user's name. A new volume takes on the owner of /data.
RUN useradd --create-home --uid 10001 icer && install -d -o icer -g icer /data
USER icer
WORKDIR /home/icer
ENV ICER_DATA_DIR=/data

EXPOSE 8000
CMD ["icer", "serve", "--host", "0.0.0.0"]
