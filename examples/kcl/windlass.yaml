version: 1
name: catalog
images:
  api: example.com/catalog/api
sources:
  - kcl: { path: main.k }
environments:
  dev:
    namespace: catalog-dev
    values: { replicas: 2 }
