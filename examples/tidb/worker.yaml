# windlass worker --config examples/tidb/worker.yaml --watch
version: 1
tenants:
  deleteGrace: 24h
  keyspaces:
    plain: keyspaces
    encrypted: keyspaces-encrypted
  pools:
    - name: standard
      namespace: pool-standard
      version: v8.5.0
      template: ./chart
      auditRotation: ./audit-rotation
      values:
        pd: pd.storage.svc:2379
    - name: large
      namespace: pool-large
      version: v8.5.0
      template: ./chart
      auditRotation: ./audit-rotation
      values:
        pd: pd.storage.svc:2379
        resources:
          requests: { cpu: 500m, memory: 1Gi }
          limits: { memory: 4Gi }
