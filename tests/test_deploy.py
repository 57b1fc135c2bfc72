import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from passerby_shared.config.site_file import load_site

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
