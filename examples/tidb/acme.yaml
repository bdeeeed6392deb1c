apiVersion: windlass.dev/v1
kind: TenantCluster
metadata: { name: acme, namespace: tenants }
spec:
  poolSelector: standard
  replicas: 2
  resourceGroups:
    olap: { pool: large, replicas: 1 }
  auditLog: { enabled: true, rotationIntervalSeconds: 3600 }
  values:
    metricsAgent: { enabled: true }
