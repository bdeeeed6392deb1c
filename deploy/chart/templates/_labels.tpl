{{- define "windlass.labels" -}}
app.kubernetes.io/name: windlass
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* A name of their own keeps the servers out of the workers' selectors. */}}
{{- define "windlass.serverLabels" -}}
app.kubernetes.io/name: windlass-server
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
