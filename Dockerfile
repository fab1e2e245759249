# Serves a bundle mounted at /models. Untested: no container engine has built it. See docs/production.md.
FROM python:3.11-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home fairtell

COPY pyproject.toml README.md LICENSE default_config.yaml /build/
COPY configs /build/configs
COPY src /build/src
# Most of MindSpore is for GPU and Ascend. It must go in the step that installs it, or a layer would keep it.
RUN pip install --no-cache-dir "/build[serve]" \
    && cd "$(python -c "import sysconfig; print(sysconfig.get_path('platlib'))")/mindspore" \
    && rm -rf /build include lib/plugin/*gpu* lib/plugin/*ascend*

# Any other user will do, such as the owner of the bundle.
USER 10001
WORKDIR /tmp
EXPOSE 8000
# The check asks at the port that the server listens on. Under --init, that is a child of process 1.
HEALTHCHECK --start-period=5m CMD ["python", "-c", "import http.client, psutil; \
first = psutil.Process(1); \
sockets = [one for process in (first, *first.children()) for one in process.net_connections()]; \
server = http.client.HTTPConnection(*next(one.laddr for one in sockets if one.status == 'LISTEN')); \
server.request('HEAD', '/healthz'); \
raise SystemExit(server.getresponse().status != 200)"]
ENTRYPOINT ["fairtell", "serve", "--host", "0.0.0.0"]
CMD ["--mindir", "/models/model.mindir"]
