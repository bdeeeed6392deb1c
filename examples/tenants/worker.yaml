# windlass worker --config examples/tenants/worker.yaml --watch
version: 1
tenants:
  pools:
    - name: standard
      namespace: pool-standard
      version: '1.37'
      template: ./chart
      plans:
        small:
          values: { database: { storage: 1Gi } }
        large:
          values: { database: { storage: 20Gi, memory: 512Mi } }
