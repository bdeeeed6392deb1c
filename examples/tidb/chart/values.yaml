# Windlass adds "tenant": name, group, fullName, replicas, version, pool, keyspace.id and keyspace.token.
image: pingcap/tidb
pd: ''
resources:
  requests: { cpu: 100m, memory: 256Mi }
  limits: { memory: 1Gi }
metricsAgent:
  enabled: false
  image: victoriametrics/vmagent:v1.110.0
  remoteWriteUrl: http://vminsert.monitoring.svc:8480/insert/0/prometheus/
