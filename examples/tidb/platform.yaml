# What the platform team provides: the pools with their limits, and some free keyspaces.
apiVersion: v1
kind: Namespace
metadata: { name: tenants }
---
apiVersion: v1
kind: Namespace
metadata: { name: keyspaces }
---
apiVersion: v1
kind: Namespace
metadata: { name: keyspaces-encrypted }
---
apiVersion: v1
kind: Namespace
metadata: { name: pool-standard }
---
apiVersion: v1
kind: Namespace
metadata: { name: pool-large }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: windlass-pool, namespace: pool-standard }
data: { maxReplicas: '4' }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: windlass-pool, namespace: pool-large }
data: { maxReplicas: '16' }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: keyspace-101
  namespace: keyspaces
  labels: { windlass.dev/keyspace: free }
data: { id: ks101, token: example-token-101 }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: keyspace-102
  namespace: keyspaces
  labels: { windlass.dev/keyspace: free }
data: { id: ks102, token: example-token-102 }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: keyspace-201
  namespace: keyspaces-encrypted
  labels: { windlass.dev/keyspace: free }
data: { id: ks201, token: example-token-201 }
