# What the platform team provides: a namespace for the pool, and one for TenantCluster resources.
apiVersion: v1
kind: Namespace
metadata: { name: pool-standard }
---
apiVersion: v1
kind: Namespace
metadata: { name: tenants }
