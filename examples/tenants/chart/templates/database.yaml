{{- $namespace := print "tenant-" .Values.tenant.name }}
{{- $existing := lookup "v1" "Secret" $namespace "database" }}
apiVersion: v1
kind: Secret
metadata:
  name: database
  namespace: {{ $namespace }}
  annotations:
    output.windlass.dev/passwordSecret: {{ $namespace }}/database
data:
  password: {{ dig "data" "password" (randAlphaNum 32 | b64enc) $existing }}
---
apiVersion: v1
kind: Service
metadata:
  name: database
  namespace: {{ $namespace }}
spec:
  selector: { app: database }
  ports: [{ port: 5432 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: database
  namespace: {{ $namespace }}
  annotations: { windlass.dev/count-replicas: 'false' }
spec:
  serviceName: database
  selector: { matchLabels: { app: database } }
  template:
    metadata: { labels: { app: database } }
    spec:
      initContainers:
        - name: own-the-volume
          image: {{ quote .Values.database.image }}
          command: [chown, '999', /data]
          volumeMounts: [{ name: data, mountPath: /data }]
      containers:
        - name: postgres
          image: {{ quote .Values.database.image }}
          securityContext: { runAsUser: 999 }
          env: [{ name: PGDATA, value: /data/db }, { name: TZ, value: UTC0 }]
          command:
            - sh
            - -ec
            - |
              if [ ! -d "$PGDATA" ]; then
                initdb --username app --auth-local trust --auth-host scram-sha-256 --pwfile /secret/password
                echo 'host all all all scram-sha-256' >> "$PGDATA/pg_hba.conf"
              fi
              exec postgres -h '*' -k /tmp
          resources:
            requests:
              memory: {{ .Values.database.memory }}
          readinessProbe: { tcpSocket: { port: 5432 }, periodSeconds: 2 }
          volumeMounts: [{ name: data, mountPath: /data }, { name: secret, mountPath: /secret }]
      volumes: [{ name: secret, secret: { secretName: database } }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: {{ .Values.database.storage }}
