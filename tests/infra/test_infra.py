"""What can be checked of infra/ without a container engine, a cloud or a download."""

import json
import re
import tomllib
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from stepsmith.environment import DEFAULTS
from stepsmith.params import load_params

ROOT = Path(__file__).parents[2]
INFRA = ROOT / "infra"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PINS = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE))


def documents(name):
    return list(YAML(typ="safe").load_all(INFRA / name))


def services(name):
    return documents(name)[0]["services"]


def test_the_ray_cluster_file_fits_rays_schema():
    schema = json.loads(Path(find_spec("ray").origin).with_name("autoscaler").joinpath("ray-schema.json").read_text())
    (config,) = documents("ray-cluster.yaml")
    jsonschema.validate(config, schema)
    assert config["head_node_type"] in config["available_node_types"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config | {"max_worker": 1}, schema)


def test_a_head_that_gives_its_nodes_a_role_has_its_own_since_rays_default_may_not_pass_one():
    (config,) = documents("ray-cluster.yaml")
    profiles = {
        name: kind["node_config"].get("IamInstanceProfile") for name, kind in config["available_node_types"].items()
    }
    assert profiles.pop(config["head_node_type"]) not in [None, *profiles.values()]
    assert "iam:PassRole" in (INFRA / "ray-cluster.yaml").read_text()


@pytest.mark.parametrize("name", ["compose.yaml", "teachers.yaml"])
def test_every_password_is_required_and_has_no_default(name):
    secrets = [
        value
        for service in services(name).values()
        for variable, value in service.get("environment", {}).items()
        if re.search("PASSWORD|KEY|AUTH", variable)
    ]
    assert secrets
    for value in secrets:
        assert re.fullmatch(r"(admin:)?\$\{\w+:\?[^}]+\}", value)


def test_only_servers_with_a_password_are_published_and_on_loopback_unless_asked():
    guards = {
        "prefect": "PREFECT_SERVER_API_AUTH_STRING",
        "mlflow": "MLFLOW_AUTH_ADMIN_PASSWORD",
        "s3": "AWS_SECRET_ACCESS_KEY",
    }
    published = {name: service for name, service in services("compose.yaml").items() if "ports" in service}
    assert set(published) == set(guards)
    assert "--app-name basic-auth" in published["mlflow"]["command"]
    for name, service in published.items():
        assert guards[name] in service["environment"]
        assert all(port.startswith("${ADDRESS:-127.0.0.1}:") for port in service["ports"])


def test_the_teachers_are_the_sam_recipes_on_loopback():
    params, served = load_params(ROOT / "recipes/sam-7b.yaml"), services("teachers.yaml").values()
    assert {service["command"].split()[0] for service in served} == {t.model for t in params.teachers.values()}
    assert all(port.startswith("127.0.0.1:") for service in served for port in service["ports"])


def test_the_sam_recipe_starts_each_teachers_server_once():
    teachers = load_params(ROOT / "recipes/sam-7b.yaml").teachers.values()
    starts = [key for key, _ in groupby(teachers, lambda t: (t.engine, t.model, t.engine_args, t.template))]
    assert [engine for engine, *_ in starts] == ["vllm"] * 3
    assert [teacher.tasks for teacher in teachers] == [("gsm8k",), ("arc-challenge",)] * 3


def test_every_pod_needs_the_token_and_admits_only_the_clusters_own():
    cluster, _, policy = documents("kuberay.yaml")
    for group in (cluster["spec"]["headGroupSpec"], *cluster["spec"]["workerGroupSpecs"]):
        (container,) = group["template"]["spec"]["containers"]
        variables = {variable["name"]: variable for variable in container["env"]}
        assert variables["RAY_AUTH_MODE"]["value"] == "token"
        assert not variables["RAY_AUTH_TOKEN"]["valueFrom"]["secretKeyRef"].get("optional")
    own = {"matchLabels": {"ray.io/cluster": cluster["metadata"]["name"]}}
    assert policy["spec"]["podSelector"] == own
    assert policy["spec"]["ingress"] == [{"from": [{"podSelector": own}]}]


def test_telemetry_is_off_in_every_server_and_in_the_image():
    servers = services("compose.yaml")
    for name in ("prefect", "mlflow"):
        prefix = "PREFECT_SERVER_" if name == "prefect" else "MLFLOW_"
        wanted = {variable: value for variable, value in DEFAULTS.items() if variable.startswith(prefix)}
        assert wanted and wanted.items() <= servers[name]["environment"].items()
    assert "-master.telemetry=false" in servers["s3"]["command"]
    assert all(teacher["environment"]["VLLM_NO_USAGE_STATS"] == "1" for teacher in services("teachers.yaml").values())
    for variable in ("DO_NOT_TRACK", "DVC_NO_ANALYTICS", "RAY_USAGE_STATS_ENABLED"):
        assert f"{variable}={DEFAULTS[variable]}" in (INFRA / "Dockerfile").read_text()


def test_servers_have_the_versions_of_their_clients():
    servers = services("compose.yaml")
    assert f":{PINS['prefect']}-" in servers["prefect"]["image"]
    assert f'=={PINS["mlflow"]}"' in servers["mlflow"]["build"]["dockerfile_inline"]
    assert documents("kuberay.yaml")[0]["spec"]["rayVersion"] == PINS["ray"]


def test_every_file_names_the_one_python_and_torchs_own_cuda():
    python, image, servers = (
        (ROOT / ".python-version").read_text().strip(),
        (INFRA / "Dockerfile").read_text(),
        services("compose.yaml"),
    )
    assert PROJECT["project"]["requires-python"] == f"=={python}.*"
    assert servers["prefect"]["image"].endswith(f"-python{python}")
    assert f"FROM python:{python}-slim" in servers["mlflow"]["build"]["dockerfile_inline"]
    assert f"/uv:{PINS['uv']} " in image
    assert f"FROM nvidia/cuda:{PINS['cuda-toolkit'].rpartition('.')[0]}." in image


def test_the_images_context_holds_what_the_wheel_needs_and_nothing_else():
    rules = [line for line in (INFRA / "Dockerfile.dockerignore").read_text().splitlines() if not line.startswith("#")]
    carried = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert rules[0] == "*"
    assert {rule[1:] for rule in rules if rule.startswith("!")} == {
        *carried,
        *("src", "pyproject.toml", "constraints.txt", ".python-version", PROJECT["project"]["readme"]),
    }
