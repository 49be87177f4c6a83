# Stepsmith with CUDA, for every node of a Ray cluster and for the process that runs `dvc repro`.
# The build context is Stepsmith's source, as a folder or a git URL. A workspace from `stepsmith init` is not one:
#   docker build --file infra/Dockerfile --tag stepsmith:0.1.0 /path/to/stepsmith

# DeepSpeed looks for nvcc as it loads, hence `devel`. The version is the one that PyPI's torch is built with.
FROM nvidia/cuda:13.2.1-devel-ubuntu24.04

# Ray's launcher needs rsync, and KubeRay's probes need wget.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*
COPY --from=ghcr.io/astral-sh/uv:0.14.0 /uv /usr/local/bin/uv
# uv downloads the Python that the source names, to a place that every user can read.
ENV UV_PYTHON_INSTALL_DIR=/opt/python
RUN --mount=type=bind,source=.python-version,target=/.python-version \
    uv venv --python "$(cat /.python-version)" /opt/venv
# Ray's launcher and KubeRay start login shells, which may set PATH afresh.
RUN echo "export PATH=/opt/venv/bin:\$PATH" > /etc/profile.d/stepsmith.sh
ENV PATH=/opt/venv/bin:$PATH

# `ray[default]` adds the dashboard's agents, whose health KubeRay checks. Ray's autoscaler needs boto3 on AWS.
RUN --mount=type=bind,target=/source \
    uv pip install --python /opt/venv --no-cache --compile-bytecode --constraint /source/constraints.txt \
    "/source[gym,s3]" "ray[default]" boto3

# Importing Stepsmith switches telemetry off, but `ray start`, `dvc` and `prefect` never import it.
# `ray start` posts one report even when told not to, so its address is made one that cannot be posted to.
ENV DO_NOT_TRACK=1 \
    DVC_NO_ANALYTICS=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=nowhere \
    RAY_AUTH_MODE=token

USER 1000:1000
ENV HOME=/home/ubuntu
WORKDIR /home/ubuntu
# Ray asks cloud providers' metadata services about the host unless its home folder holds this file.
RUN echo "{}" > ray_bootstrap_config.yaml && mkdir -p .cache/huggingface work
CMD ["bash"]
