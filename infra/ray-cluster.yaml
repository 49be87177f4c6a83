# A Ray cluster on AWS: a small head for the driver, and one node of eight 80 GB GPUs. It costs money until `ray down`.
#   ray up infra/ray-cluster.yaml        Also makes a token in ~/.ray/auth_token, and gives it to every node.
# Replace each value in capitals. Ray's security group admits SSH by key, and otherwise only the cluster's own nodes.
cluster_name: stepsmith
max_workers: 1

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: YOUR-REGISTRY/stepsmith:0.1.0 # Built from infra/Dockerfile, which also switches telemetry off.
  container_name: stepsmith
  run_options: [--ulimit nofile=65536:65536]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # Its CPUs are left to the driver.
    node_config:
      InstanceType: m6i.2xlarge
      # It starts the GPU node, so it needs EC2, and iam:PassRole for the role of YOUR-PROFILE, which Ray's default
      # role lacks. It too reads and writes the bucket of cluster.storage.
      IamInstanceProfile: {Name: YOUR-HEAD-PROFILE}
      ImageId: &image YOUR-AMI # Ubuntu with Docker, NVIDIA's container toolkit and a driver for CUDA 13.2.
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 500, VolumeType: gp3, Encrypted: true}}
  gpu:
    # Work is laid out over the nodes that are up when a stage starts, so the size is fixed.
    min_workers: 1
    max_workers: 1
    resources: {}
    node_config:
      InstanceType: p5.48xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      IamInstanceProfile: {Name: YOUR-PROFILE} # May read and write the bucket of cluster.storage.

# The image has everything, and Ray's defaults would install into it.
setup_commands: []
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
