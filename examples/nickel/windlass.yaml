version: 1
name: billing
sources:
  - nickel: { path: main.ncl }
environments:
  dev:
    namespace: billing-dev
    values: { replicas: 2 }
