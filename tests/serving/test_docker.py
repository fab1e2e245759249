"""The Dockerfile's steps on the installed packages, with no container engine, and a server in the result."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from tiny import FIXTURES, ROOT

httpx = pytest.importorskip("httpx")
pytest.importorskip("fastapi_offline", reason="needs the serve extra")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the image is Linux")

BUILD, FINAL = re.split("^FROM .*", (ROOT / "Dockerfile").read_text().replace("\\\n", ""), flags=re.M)[1:]
ARGUMENTS = dict(re.findall(r'^ARG (\w+)="(.*)"', BUILD, re.M))
SITE = "/opt/fairtell/lib/python3.11/site-packages"
MOST_MB = 720  # of packages, before their symbols are stripped. They take 688 on x86-64


def installed():
    """Where each file of the image's packages is here, by its name in site-packages."""
    names = ARGUMENTS["PACKAGES"].split()
    for name in names:
        needs = map(Requirement, metadata.requires(name) or ())
        names += {one.name for one in needs if not one.marker or one.marker.evaluate()} - set(names)
    return {
        str(file): file.locate()
        for name in names + ARGUMENTS["BARE_PACKAGES"].split()
        for file in metadata.files(name)
        if file.parts[0] != ".." and file.suffix != ".pyc"
    }


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The steps run on empty files, so that they cannot harm the real ones. What is left becomes links."""
    home, files = tmp_path_factory.mktemp("image"), installed()
    site = home / "site"
    for folder in {os.path.dirname(name) for name in files}:
        (site / folder).mkdir(parents=True, exist_ok=True)
    for name in files:
        open(f"{site}/{name}", "x").close()
    (home / "strip").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >> "{home}/stripped"\n')
    (home / "strip").chmod(0o700)
    steps = re.findall(f"^WORKDIR {SITE}(.*)\nRUN (.*)", BUILD, re.M)
    assert len(steps) == BUILD.count("WORKDIR")
    for folder, step in steps:
        step = step.replace("/build/", f'"{ROOT}"/scripts/')
        tools = os.environ | {"PATH": f"{home}:{os.environ['PATH']}"}
        subprocess.run(step, shell=True, cwd=f"{site}{folder}", env=tools, check=True)
    kept = {name: path for name, path in files.items() if os.path.exists(f"{site}/{name}")}
    for name, path in kept.items():
        os.remove(f"{site}/{name}")
        os.symlink(path, f"{site}/{name}")
    sources = {os.path.dirname(name): path.parent for name, path in kept.items() if name.endswith(".py")}
    for folder, real in sources.items():  # compiling them all again would be slow
        (site / folder / "__pycache__").symlink_to(real / "__pycache__")
    return SimpleNamespace(site=site, kept=kept, stripped=(home / "stripped").read_text().splitlines())


def test_the_packages_stay_small(image):
    assert sum(map(os.path.getsize, image.kept.values())) < MOST_MB * 1e6
    assert not [name for name in image.kept if re.search(r"/tests?/|\.(h|a|pyx)$|_c_dataengine", name)]


def test_symbols_are_stripped_where_that_breaks_nothing(image):
    tops = {Path(name).parts[0] for name in image.stripped}
    assert {"numpy", "pandas", "scipy"} <= tops
    assert not [top for top in tops if top == "mindspore" or top.endswith(".libs")]


def test_no_cache_bytecode_or_build_tool_reaches_the_last_stage():
    assert {"--no-cache-dir", "--no-compile"} <= set(ARGUMENTS["INSTALL"].split())
    assert "--without-pip" in BUILD and "--no-deps $BARE_PACKAGES /build" in BUILD
    assert re.findall("^(?:COPY|ADD) .*", FINAL, re.M) == ["COPY --from=build /opt/fairtell /opt/fairtell"]
    assert re.search(r"--no-install-recommends libgomp1 +&& rm -rf /var/lib/apt/lists/\*", FINAL)


def test_it_has_what_the_served_parts_import_even_inside_functions(image):
    imported = set()
    for part in ("serving", "evidence", "ranking", "opinions", "reading", "config"):
        for path in (ROOT / "src/fairtell" / part).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Import):
                    imported |= {alias.name.split(".")[0] for alias in node.names}
                elif isinstance(node, ast.ImportFrom):
                    imported.add(node.module.split(".")[0])
    present = {top.split(".")[0] for top in os.listdir(image.site)} | sys.stdlib_module_names
    lacking = imported - present - {"distributed", "pyarrow"}  # the image has no cluster, and no Parquet
    assert lacking == {"fairtell"}, "add the others to PACKAGES in the Dockerfile"


@pytest.fixture(scope="module")
def client(image, tmp_path_factory):
    """Of a real server without a key or quotes, which has only the image's files.

    Its bundle marks hotel2 as inactive, in a column that the server withholds.
    """
    folder = shutil.copytree(FIXTURES / "bundle_v4", tmp_path_factory.mktemp("served") / "bundle")
    stored = json.loads((folder / "model.json").read_text())
    columns = stored["shop"]["columns"]
    columns["active"] = [str(item != "hotel2") for item in columns["item"]]
    (folder / "model.json").write_text(json.dumps(stored))
    words = "serve", "model.mindir", "--port", "0", "--quotes", "false"
    with subprocess.Popen(
        [sys.executable, "-S", "-B", "-m", "fairtell", *words],
        env=os.environ | {"PYTHONPATH": f"{ROOT / 'src'}:{image.site}"},
        cwd=folder,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as opened:
                yield opened
        finally:
            server.terminate()


def test_its_server_answers_and_honours_quotes_false(client):
    pros = client.post("/describe", json={"item": "hotel0"}).json()["pros"]
    (wished,) = client.post("/recommend", json={"query": "friendly staff", "k": 1}).json()
    assert pros and not any(one["evidence"] for one in [*pros, wished, *wished["matches"]])


def test_an_inactive_item_stays_hidden_though_its_column_is_withheld(client):
    assert client.post("/recommend", json={"where": {"active": "False"}}).status_code == 422
    replies = [
        client.post("/recommend", json={"k": 999}),
        client.post("/recommend", json={"items": ["hotel2", "hotel3"], "history": ["hotel2"]}),
        client.post("/similar", json={"item": "hotel0", "k": 999}),
        client.get("/search?kind=item&q=hotel&k=100"),
    ]
    assert all('"hotel3"' in reply.text and '"hotel2"' not in reply.text for reply in replies)
    for route, body in ("/describe", {"item": "hotel2"}), ("/explain", {"user": "u1", "item": "hotel2"}):
        reply = client.post(route, json=body).json()
        assert (reply["reason"], reply["name"]) == ("This item is not shown.", None)
