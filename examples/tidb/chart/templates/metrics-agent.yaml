{{- if .Values.metricsAgent.enabled }}
{{- $name := printf "%s-metrics" .Values.tenant.fullName }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
data:
  scrape.yaml: |
    global:
      external_labels: { tenant: {{ .Values.tenant.name | quote }}, group: {{ .Values.tenant.group | quote }} }
    scrape_configs:
      - job_name: tidb
        dns_sd_configs:
          - { names: [{{ include "tidb.name" . }}.{{ .Release.Namespace }}.svc], type: A, port: 10080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  annotations:
    windlass.dev/count-replicas: 'false'
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: metrics-agent, app.kubernetes.io/instance: {{ $name }} }
  template:
    metadata:
      labels: { app.kubernetes.io/name: metrics-agent, app.kubernetes.io/instance: {{ $name }} }
    spec:
      automountServiceAccountToken: false
      containers:
        - name: agent
          image: {{ .Values.metricsAgent.image | quote }}
          args:
            - -promscrape.config=/etc/agent/scrape.yaml
            - {{ printf "-remoteWrite.url=%s" .Values.metricsAgent.remoteWriteUrl | quote }}
          resources:
            requests: { cpu: 10m, memory: 32Mi }
          volumeMounts:
            - { name: config, mountPath: /etc/agent, readOnly: true }
      volumes:
        - name: config
          configMap: { name: {{ $name }} }
{{- end }}
