{{- if and .Values.watch (hasKey (.Values.config.followers | default dict) "resources") }}
{{- $name := printf "windlass:%s:%s:followers" .Release.Namespace .Release.Name }}
# What serving GitFollowers takes, whatever `clusterRole` is. Their deploys are bounded by that, or by impersonation.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $name }}
  labels: {{- include "windlass.labels" . | nindent 4 }}
rules:
  - { apiGroups: [windlass.dev], resources: [gitfollowers], verbs: [get, list, watch, patch] }
  - { apiGroups: [windlass.dev], resources: [gitfollowers/status], verbs: [update] }
  - { apiGroups: [''], resources: [events], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $name }}
  labels: {{- include "windlass.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
