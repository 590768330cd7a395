FROM python:3.11-slim

# llama.cpp needs libgomp, and the code sandbox bubblewrap.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv

WORKDIR /app
COPY pyproject.toml README.md LICENSE ./
COPY bot bot
COPY orchestration orchestration
COPY storage storage
RUN uv sync --all-extras --no-dev --no-editable --no-cache --compile-bytecode

RUN useradd --create-home homeroom
USER homeroom
# The working folder, with the config, the data folder and the downloaded models.
WORKDIR /home/homeroom
ENV PATH=/app/.venv/bin:$PATH PYTHONUNBUFFERED=1

EXPOSE 3000
ENTRYPOINT ["homeroom"]
CMD ["serve", "--host", "0.0.0.0"]
