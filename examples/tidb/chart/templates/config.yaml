apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tidb.name" . }}
data:
  tidb.toml: {{ include "tidb.config" . | quote }}
---
# The same for the tenant and each of its groups, so those in one pool share it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Values.tenant.name }}-keyspace
stringData:
  token: {{ .Values.tenant.keyspace.token | quote }}
