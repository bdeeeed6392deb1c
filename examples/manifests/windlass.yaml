# yaml-language-server: $schema=../../schemas/project.json
version: 1
name: web
sources:
  - manifests: [k8s/]
images:
  web: nginx
environments:
  dev:
    namespace: web-dev
    imageTag: 1.27-alpine
  prod:
    namespace: web
    imageTag: '1.27'
    prune: true
    rollbackOnFailure: true
    timeout: 10m
