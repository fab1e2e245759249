"""The `doctor` command: which devices work, what is missing, and what to install."""

import json
import platform
from dataclasses import asdict
from importlib import metadata

from fairtell import __version__
from fairtell.cli.doctor.examination import Finding, examine
from fairtell.config import Config
from fairtell.errors import FairtellError

DEVICES = ("CPU", "GPU", "Ascend")


def run_doctor(config: Config) -> None:
    """Fails if the device that was asked for cannot be used, or if one that starts goes wrong."""
    asked = "device_target" in config.given
    versions = {"fairtell": __version__, "mindspore": _mindspore(), "python": platform.python_version()}
    if not config.json:
        print(", ".join(f"{name} {version}" for name, version in versions.items()), flush=True)
    findings = []
    for device in [config.device_target] if asked else DEVICES:
        findings.append(examine(device, config.device_id, train=asked or device != "CPU"))
        if not config.json:
            print(_described(findings[-1]), flush=True)
    if config.json:
        print(json.dumps({**versions, "devices": {f.device: asdict(f) for f in findings}}, indent=2))
    for finding in findings:
        if finding.state == "broken" or (asked and finding.state != "works"):
            raise FairtellError(f"{finding.device} cannot be used: {finding.detail}")


def _described(finding: Finding) -> str:
    lines = [f"{finding.device:<7} {finding.state}: {finding.detail}"]
    if finding.compute_capability:
        lines.append(f"card:    compute capability {finding.compute_capability}")
    if finding.missing:
        lines.append(f"missing: {', '.join(finding.missing)}")
    if finding.cure:
        lines.append(f"to do:   {finding.cure}")
    return "\n        ".join(lines)


def _mindspore() -> str:
    try:
        return metadata.version("mindspore")
    except metadata.PackageNotFoundError:
        return "not installed"
