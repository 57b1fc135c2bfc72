import os
import shutil
import subprocess
import sys
import tempfile
from base64 import b64decode
from pathlib import Path

import pytest
import yaml

from passerby_hub.server.loop import HubServer
from passerby_shared.config.settings import Site
from passerby_shared.config.site_file import load_site
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.keys import Keyring

DEPLOY = Path(__file__).parents[1] / "deploy"


def output_of(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize("instance", ["run", "hub", "edge"])
def test_the_unit_verifies_without_a_complaint(instance):
    unit = f"{DEPLOY}/systemd/passerby@.service:passerby@{instance}.service"
    assert "passerby" not in output_of("systemd-analyze", "verify", unit)


def test_every_worker_pod_has_settings_that_lead_to_the_hub():
    built = yaml.safe_load_all(output_of("kubectl", "kustomize", DEPLOY / "kubernetes"))
    objects = {
        (found["kind"], found["metadata"]["name"]): found["spec"]
        for found in built
        if "spec" in found
    }
    port = objects["Service", "hub"]["ports"][0]["port"]
    assert load_site(DEPLOY / "kubernetes/hub.toml").hub.listen == f"0.0.0.0:{port}"
    edge = objects["StatefulSet", "edge"]
    mounts = [
        mount["mountPath"] for mount in edge["template"]["spec"]["containers"][0]["volumeMounts"]
    ]
    for pod in range(edge["replicas"]):
        site = load_site(DEPLOY / f"kubernetes/edge-{pod}.toml")
        assert site.camera and site.hub.address == f"hub:{port}" and str(site.hub.key) in mounts


def test_the_example_site_loads():
    assert [camera.name for camera in load_site(DEPLOY / "site.toml").camera] == [
        "entrance",
        "hall",
    ]


@pytest.mark.skipif(os.getuid() != 0, reason="needs root, to give files away")
def test_root_makes_nothing_in_the_data_folder_of_a_services_user(tmp_path):
    (data := tmp_path / "data").mkdir()
    os.chown(data, 10001, 10001)
    for command in (
        lambda: Keyring(data / "keys").enrol("app", (), tmp_path / "app.key"),
        lambda: HubServer(Site(data=data)),
    ):
        with pytest.raises(PasserbyError, match="sudo -u"):
            command()
    assert not list(data.iterdir())


@pytest.mark.skipif(os.getuid() != 0, reason="needs root, to become another user")
@pytest.mark.parametrize(("mode", "usable"), [(0o2770, True), (0o1777, False)])
def test_roots_volume_can_hold_tokens_and_keys_unless_it_is_shared_as_tmp_is(mode, usable):
    with tempfile.TemporaryDirectory() as volume:
        os.chown(volume, 0, 10001)
        Path(volume).chmod(mode)
        code = (
            "import os, pathlib, passerby_hub.tokens as t, passerby_shared.protocol.keys as k\n"
            f"os.setgid(10001); os.setuid(10001); data = pathlib.Path({volume!r})\n"
            "t.Tokens(data).issue('link'); k.Keyring(data / 'keys').hub_key()"
        )
        done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode == 0, "another user" in done.stderr) == (usable, not usable)


def test_the_manuals_quoted_passwords_reach_kubernetes_bare(tmp_path):
    output_of("kubectl", "version", "--client")
    manual = (DEPLOY.parent / "docs/deployment.md").read_text().replace("\\\n", "")
    [command] = [line for line in manual.splitlines() if "--from-env-file" in line]
    (tmp_path / "passwords.env").write_text("A='p@ss #1$='\n")
    made = output_of("sh", "-c", f"cd {tmp_path} && {command} --dry-run=client -o yaml")
    assert b64decode(yaml.safe_load(made)["data"]["A"]) == b"p@ss #1$="
