# Serves a bundle mounted at /models. Untested: no container engine has built it. See docs/production.md.
FROM python:3.11-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home fairtell

COPY pyproject.toml README.md LICENSE default_config.yaml /build/
COPY configs /build/configs
COPY src /build/src
RUN pip install --no-cache-dir "/build[serve]" && rm -rf /build

USER 10001
WORKDIR /home/fairtell
EXPOSE 8000
HEALTHCHECK --start-period=5m \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["fairtell", "serve", "--host", "0.0.0.0"]
CMD ["--mindir", "/models/model.mindir"]
