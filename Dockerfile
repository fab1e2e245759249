# Serves a bundle mounted at /models. Untested: no container engine has built it. See docs/production.md.
FROM python:3.11-slim-bookworm AS build

RUN apt-get update && apt-get install --yes --no-install-recommends binutils
COPY pyproject.toml constraints.txt README.md LICENSE default_config.yaml scripts/no_dataset_engine.py /build/
COPY configs /build/configs
COPY src /build/src

# Only what serving imports, which tests/serving/test_docker.py checks. The second list needs none of its own requirements.
# The commands that need more refuse to start: see IN_THE_IMAGE in src/fairtell/cli/dispatch.py.
ARG PACKAGES="mindspore pandas pyyaml textblob tqdm filelock joblib threadpoolctl fastapi-offline uvicorn prometheus-client"
ARG BARE_PACKAGES="tokenizers wordllama"
ARG INSTALL="pip --python /opt/fairtell/bin/python install --no-cache-dir --no-compile -c /build/constraints.txt"
RUN python -m venv --without-pip /opt/fairtell && $INSTALL $PACKAGES && $INSTALL --no-deps $BARE_PACKAGES /build

# Most of MindSpore is for GPU and Ascend, for compiling kernels, or for reading data sets.
WORKDIR /opt/fairtell/lib/python3.11/site-packages/mindspore
RUN rm -rf include _akg utils/bin lib/plugin/*gpu* lib/plugin/*ascend* lib/plugin/cpu lib/*ge_backend* \
    && rm -f _c_dataengine.* lib/libav* lib/libsw* lib/libopencv* lib/libicu* lib/libtinyxml* \
    && install -m 644 /build/no_dataset_engine.py _c_dataengine.py
# Build tools, Pillow's AVIF and fonts, tests, sources and symbols go too.
# MindSpore comes stripped, and stripping breaks the libraries that wheels bring in their .libs folders.
WORKDIR /opt/fairtell/lib/python3.11/site-packages
RUN rm -rf numpy/distutils numpy/f2py PIL/_avif.* PIL/_imagingft.* \
    && rm -f pillow.libs/libavif* pillow.libs/libfreetype* pillow.libs/libharfbuzz* \
    && find . -type d \( -name test -o -name tests -o -name __pycache__ \) -prune -exec rm -r {} + \
    && find . -type f -regex '.*[.]\(a\|c\|cpp\|h\|pxd\|pyi\|pyx\)' -delete \
    && find . -name '*.so' ! -path './mindspore/*' ! -path '*.libs/*' -exec strip {} +

FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home fairtell
COPY --from=build /opt/fairtell /opt/fairtell
# The image holds no bytecode, so the first start leaves some for the later loads of a model.
ENV PATH=/opt/fairtell/bin:$PATH PYTHONPYCACHEPREFIX=/tmp/bytecode
# If too much was removed, the build fails and not the server.
RUN python -B -c "import fairtell.serving.http.app, fairtell.serving.loading, textblob, tokenizers"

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
