apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "windlass.labels" . | nindent 4 }}
spec:
  selector: {{- include "windlass.labels" . | nindent 4 }}
  ports:
    - { name: http, port: 9090, targetPort: http }
    {{- if .Values.config.codec }}
    - { name: codec, port: {{ int .Values.codecPort }}, targetPort: codec }
    {{- end }}
