{{- if .Values.server.enabled }}
{{- $server := .Values.server }}
{{- $name := printf "%s-server" .Release.Name }}
{{- $_ := required "set server.config.url to the address at which people reach the server" $server.config.url }}
{{- $fixed := dict "listen" "0.0.0.0:8080" "keyFile" "/etc/windlass/keys/keys.json" }}
{{- $config := dict "version" 1 "server" (mergeOverwrite (deepCopy $server.config) $fixed) | toYaml }}
# The server is a caller like any other: it gets neither the workers' keys nor any right in the cluster.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $name }}
  labels: {{- include "windlass.serverLabels" . | nindent 4 }}
  annotations: {{- toYaml $server.serviceAccount.annotations | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ quote $name }}
  labels: {{- include "windlass.serverLabels" . | nindent 4 }}
data:
  server.yaml: |
    {{- $config | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ quote $name }}
  labels: {{- include "windlass.serverLabels" . | nindent 4 }}
spec:
  selector: {{- include "windlass.serverLabels" . | nindent 4 }}
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ quote $name }}
  labels: {{- include "windlass.serverLabels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "windlass.serverLabels" . | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote $name }}
  labels: {{- include "windlass.serverLabels" . | nindent 4 }}
spec:
  replicas: {{ int $server.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: {{- include "windlass.serverLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "windlass.serverLabels" . | nindent 8 }}
        {{- range $label, $value := omit $server.podLabels "app.kubernetes.io/name" "app.kubernetes.io/instance" }}
        {{ quote $label }}: {{ quote $value }}
        {{- end }}
      annotations:
        checksum/config: {{ sha256sum $config | quote }}
    spec:
      serviceAccountName: {{ quote $name }}
      {{- include "windlass.podSettings" . | nindent 6 }}
      containers:
        - name: server
          image: {{ quote .Values.image }}
          args: [serve, --config, /etc/windlass/config/server.yaml]
          env:
            - name: WINDLASS_STORE
              value: {{ quote .Values.store }}
            {{- with .Values.config.taskQueue | default .Values.env.WINDLASS_TASK_QUEUE }}
            - name: WINDLASS_TASK_QUEUE
              value: {{ quote . }}
            {{- end }}
            {{- include "windlass.env" (dict "temporal" .Values.temporal "env" $server.env) | nindent 12 }}
          {{- with $server.envSecrets }}
          envFrom:
            {{- range . }}
            - secretRef: { name: {{ quote . }} }
            {{- end }}
          {{- end }}
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources: {{- toYaml $server.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/windlass/config, readOnly: true }
            - { name: keys, mountPath: /etc/windlass/keys, readOnly: true }
            - { name: home, mountPath: /var/lib/windlass }
            - { name: tmp, mountPath: /tmp }
            {{- range $index, $secret := $server.fileSecrets }}
            - { name: secret-{{ $index }}, mountPath: {{ print "/etc/windlass/secrets/" $secret | quote }}, readOnly: true }
            {{- end }}
      volumes:
        - name: config
          configMap: { name: {{ quote $name }} }
        - name: keys
          secret:
            {{- if eq $server.keysSecret .Values.keysSecret }}
            {{- fail "server.keysSecret must differ from keysSecret, or the server could read and forge every plan" }}
            {{- end }}
            secretName: {{ required "set server.keysSecret to the Secret that holds the server's keys.json" $server.keysSecret | quote }}
            items: [{ key: keys.json, path: keys.json }]
        - name: home
          emptyDir: {}
        - name: tmp
          emptyDir: {}
        {{- range $index, $secret := $server.fileSecrets }}
        - name: secret-{{ $index }}
          secret: { secretName: {{ quote $secret }} }
        {{- end }}
{{- end }}
