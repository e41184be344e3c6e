# One run on a Ray cluster that KubeRay makes for it and removes afterwards.
# Set the image, the bucket and the number of workers. docs/clusters.md has the commands.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: ragenta
spec:
  # KubeRay submits this once the head is up. With --device cuda it waits for the GPU workers.
  entrypoint: >-
    ragenta run s3://my-bucket/questions.jsonl --out s3://my-bucket/runs/first
    --index s3://my-bucket/index --cache s3://my-bucket/cache
    --engine vllm --device cuda --ray-address auto --replicas 4
  # A retry gets a new cluster, and resumes from the shards in S3.
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  # The job is submitted from inside the head's pod, so no other pod needs to reach Ray.
  submissionMode: SidecarMode
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {node-ip-address: $POD_IP}
      template:
        metadata: &labels
          labels: {app: ragenta}
        spec:
          restartPolicy: Never
          securityContext: &user {runAsNonRoot: true, runAsUser: 1000}
          containers:
            - name: ray
              image: &image registry.example.com/ragenta-batch:0.1.0
              env: &env
                - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
                # Despite its name it counts on Linux, where ragenta turns it off to stay on loopback.
                - {name: RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER, value: "1"}
              envFrom: &secrets
                - secretRef: {name: ragenta}
              resources:
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {node-ip-address: $POD_IP}
        template:
          metadata: *labels
          spec:
            securityContext: *user
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray
                image: *image
                env: *env
                envFrom: *secrets
                resources:
                  limits: {cpu: "8", memory: 48Gi, nvidia.com/gpu: "1"}
---
# Ray's token does not cover its metrics, nor vLLM's ports. Only these pods and KubeRay get in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ragenta
spec:
  podSelector:
    matchLabels: {app: ragenta}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: ragenta}
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/component: kuberay-operator}
      ports:
        - {port: 8265, protocol: TCP}
