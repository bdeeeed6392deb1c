{{- define "tidb.name" -}}
{{ .Values.tenant.fullName }}-tidb
{{- end }}

{{- define "tidb.selector" -}}
app.kubernetes.io/name: tidb
app.kubernetes.io/instance: {{ .Values.tenant.fullName | quote }}
{{- end }}

{{- define "tidb.config" -}}
keyspace-name = {{ .Values.tenant.keyspace.id | quote }}
graceful-wait-before-shutdown = 15

[labels]
group = {{ .Values.tenant.group | default "default" | quote }}
{{- end }}
