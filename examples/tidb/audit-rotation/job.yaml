# Plain manifests take values through placeholders. Each rotation's Job gets a suffix of its own.
apiVersion: batch/v1
kind: Job
metadata:
  name: ${tenant.name}-audit
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: rotate
          # Stands for your own tool, which closes the servers' logs and ships them.
          image: example.com/audit-rotate:${tenant.version}
          env:
            - { name: SERVERS, value: '${tenant.name}-tidb' }
            - { name: KEYSPACE, value: '${tenant.keyspace.id}' }
            - { name: MAX_SIZE_MIB, value: '${auditLog.rotationSizeMiB}' }
            - { name: UNREDACTED, value: '${auditLog.unredacted}' }
            - { name: LAST_ROTATION, value: '${auditLog.last}' }
            - { name: STORAGE_TYPE, value: '${auditLog.storage.type}' }
            - { name: STORAGE_URI, value: '${auditLog.storage.uri}' }
            - { name: STORAGE_ROLE, value: '${auditLog.storage.role}' }
            - { name: STORAGE_SECRET, value: '${auditLog.storage.secretRef.name}' }
