apiVersion: v1
kind: Namespace
metadata:
  name: tenant-{{ .Values.tenant.name }}
