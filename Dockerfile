FROM python:3.11-slim-bookworm

# pygraphviz's wheel holds Graphviz, but not these.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libexpat1 libglib2.0-0 libxext6 libxrender1 \
    && rm -rf /var/lib/apt/lists/*

# PyPI's torch for Linux brings gigabytes of CUDA libraries, so the CPU build comes from PyTorch's own index.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV HF_HOME=/cache PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1

RUN useradd --create-home --uid 1000 user && install -d -o user /cache /app
USER 1000
WORKDIR /app
ENV PATH=/app/.venv/bin:$PATH

COPY --chown=user requirements.txt requirements-xgrammar.txt ./
RUN python -m venv .venv \
    && .venv/bin/pip install --no-deps --index-url "$TORCH_INDEX" "$(grep '^torch==' requirements.txt)" \
    && .venv/bin/pip install -r requirements.txt \
    && .venv/bin/pip install --no-deps -r requirements-xgrammar.txt
COPY --chown=user app.py ./
COPY --chown=user playground ./playground

VOLUME /cache
EXPOSE 7860
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:7860/', timeout=8)"]
ENTRYPOINT ["python", "app.py", "--host", "0.0.0.0", "--port", "7860"]
