version: 1
name: billing
sources:
  - nickel: { path: main.ncl, values: { replicas: 1 } }
environments:
  dev:
    namespace: billing-dev
    values: { replicas: 2 }
