apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "tidb.name" . }}
spec:
  replicas: {{ int .Values.tenant.replicas }}
  serviceName: {{ include "tidb.name" . }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "tidb.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tidb.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "tidb.config" . | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: tidb
          image: {{ printf "%s:%s" .Values.image .Values.tenant.version | quote }}
          args:
            - --store=tikv
            - {{ printf "--path=%s" (required "set the value pd to the address of PD" .Values.pd) | quote }}
            - --config=/etc/tidb/tidb.toml
            - --log-slow-query=/var/log/tidb/slow.log
          ports:
            - { name: mysql, containerPort: 4000 }
            - { name: status, containerPort: 10080 }
          readinessProbe:
            httpGet: { path: /status, port: status }
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - { name: config, mountPath: /etc/tidb, readOnly: true }
            - { name: keyspace, mountPath: /var/run/keyspace, readOnly: true }
            - { name: logs, mountPath: /var/log/tidb }
      volumes:
        - name: config
          configMap: { name: {{ include "tidb.name" . }} }
        - name: keyspace
          secret: { secretName: {{ .Values.tenant.name }}-keyspace }
  volumeClaimTemplates:
    - metadata: { name: logs }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 5Gi } }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "tidb.name" . }}
spec:
  clusterIP: None
  selector: {{- include "tidb.selector" . | nindent 4 }}
  ports:
    - { name: mysql, port: 4000 }
    - { name: status, port: 10080 }
