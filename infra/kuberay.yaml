# A Ray cluster on Kubernetes, for KubeRay's operator: a head that holds the workspace, and six workers of one GPU.
# No pod starts until the secret `stepsmith` exists. docs/cluster.md has the steps.
# The image is built from infra/Dockerfile, which also switches telemetry off.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: stepsmith
spec:
  rayVersion: 2.61.0
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams:
      num-cpus: "0" # Its CPUs are left to the driver.
    template:
      spec:
        automountServiceAccountToken: false
        securityContext: &user {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
        containers:
          - name: head
            image: &image YOUR-REGISTRY/stepsmith:0.1.0
            env: &environment
              - {name: RAY_AUTH_MODE, value: token}
              - name: RAY_AUTH_TOKEN
                valueFrom: {secretKeyRef: {name: stepsmith, key: RAY_AUTH_TOKEN}}
            # Whatever else the secret holds: the storage's keys, HF_TOKEN, the team servers' addresses.
            envFrom: &secrets
              - secretRef: {name: stepsmith}
            resources:
              limits: {cpu: "8", memory: 32Gi}
            volumeMounts:
              - {name: work, mountPath: /home/ubuntu/work}
        volumes:
          - name: work
            persistentVolumeClaim: {claimName: stepsmith-work}
  workerGroupSpecs:
    # Work is laid out over the nodes that are up when a stage starts, so the size is fixed.
    - groupName: gpu
      replicas: 6
      minReplicas: 6
      maxReplicas: 6
      rayStartParams: {}
      template:
        spec:
          automountServiceAccountToken: false
          securityContext: *user
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: worker
              image: *image
              env: *environment
              envFrom: *secrets
              resources:
                limits: {cpu: "8", memory: 96Gi, nvidia.com/gpu: "1"}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: stepsmith-work
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 200Gi}
---
# The token guards Ray, but not torch's rendezvous, NCCL or Ray's metrics. So only the cluster's own pods get in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stepsmith
spec:
  podSelector: &pods
    matchLabels: {ray.io/cluster: stepsmith}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: *pods
