# yaml-language-server: $schema=../../schemas/project.json
version: 1
name: cache
sources:
  - helm:
      name: cache
      chart: charts/cache
      values:
        maxMemory: 64mb
environments:
  dev:
    namespace: cache-dev
  prod:
    namespace: cache
    valuesFiles: [values/prod.yaml]
