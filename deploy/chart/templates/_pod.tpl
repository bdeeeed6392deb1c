{{/* What the pods of workers and of servers have in common. */}}
{{- define "windlass.podSettings" -}}
# A Service named `temporal` or `windlass` would otherwise add variables that look like settings.
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "windlass.env" -}}
- name: TEMPORAL_ADDRESS
  value: {{ required "set temporal.address to host:port" .temporal.address | quote }}
- name: TEMPORAL_NAMESPACE
  value: {{ quote .temporal.namespace }}
- name: HOME
  value: /var/lib/windlass
{{- range $name, $value := .env }}
- name: {{ quote $name }}
  value: {{ quote $value }}
{{- end }}
{{- end }}
