# yaml-language-server: $schema=../../schemas/project.json
version: 1
name: docs
sources:
  - manifests: [deploy/]
environments:
  dev:
    namespace: docs-dev
