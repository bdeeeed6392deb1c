apiVersion: windlass.dev/v1
kind: TenantCluster
metadata:
  name: acme
  namespace: tenants
  labels: { tier: free }
spec:
  plan: small
  values: { company: Acme }
