# Required. Build it from the Dockerfile; none is published.
image: ''
imagePullSecrets: []
replicas: 2

temporal:
  # Required, as host:port.
  address: ''
  namespace: default

# Required, as s3://bucket/prefix: pods share no disk.
store: ''
# Required. A Secret whose key `keys.json` holds what `windlass keys create` wrote.
keysSecret: ''

# The worker's configuration file. The chart sets `version`, `http`, `shutdownGrace` and the store's place and keys.
# With no `clusters`, the worker serves the cluster that it runs in, as `in-cluster`.
config: {}
# Watch the custom resources of Windlass. With `config.followers.resources`, a role for GitFollowers is added.
watch: false
shutdownGraceSeconds: 15
# Must be the port of `config.codec.listen`, if that is set.
codecPort: 8081

# Secrets whose keys become variables: AWS_*, TEMPORAL_API_KEY, TEMPORAL_TLS_*, WINDLASS_PAYLOAD_KEYS.
envSecrets: []
env: {}
# Secrets that appear as files in /etc/windlass/secrets/<name>/: kubeconfigs, age keys, a webhook's secret.
fileSecrets: []

serviceAccount:
  annotations: {}
# What the worker may do in its own cluster. Empty binds nothing.
clusterRole: cluster-admin

resources:
  # With less than half a core, a worker can miss its heartbeat while it plans the largest render.
  requests: { cpu: 500m, memory: 512Mi }
  # Node takes half of this for its heap, and to change all of the largest render takes more than 1 GiB of that.
  limits: { memory: 4Gi }
# The image runs under any uid, so the chart leaves that to it, or to OpenShift.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
# Azure's workload identity takes `azure.workload.identity/use: 'true'` here.
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []

# `windlass serve`: the API and the page, as the Service NAME-server. Put your ingress, with TLS, in front of it.
# Its pods take `image`, `temporal`, `store` and the settings for security and placement from above, and no credentials.
server:
  enabled: false
  replicas: 2
  # Required. A Secret whose key `keys.json` holds what another `windlass keys create` wrote.
  keysSecret: ''
  # The workers take only the runs and votes that the server has attested. This lets callers of Temporal start runs too,
  # under any name.
  allowDirectCallers: false
  # The `server` section of its configuration file, less `listen` and `keyFile`. `url` is required, and is also the
  # workers' `pageUrl`.
  config: {}
  envSecrets: []
  env: {}
  fileSecrets: []
  serviceAccount:
    annotations: {}
  podLabels: {}
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }
