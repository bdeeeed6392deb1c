resources:
  - ../../base
configMapGenerator:
  - name: web
    behavior: merge
    literals:
      - GREETING=hello from dev
