version: 1
name: catalog
sources:
  - kcl: { path: main.k }
environments:
  dev:
    namespace: catalog-dev
    values: { replicas: 2 }
