# yaml-language-server: $schema=../../schemas/project.json
version: 1
name: shop
sources:
  - manifests: [k8s/]
environments:
  dev:
    namespace: shop-dev
  prod:
    namespace: shop
    prune: true
    approval: { required: 1, timeout: 1h }
