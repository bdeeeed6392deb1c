apiVersion: v1
kind: Service
metadata: { name: database }
spec:
  selector: { app: database }
  ports: [{ port: 5432 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: database }
spec:
  serviceName: database
  selector: { matchLabels: { app: database } }
  template:
    metadata: { labels: { app: database } }
    spec:
      initContainers:
        - name: own-the-volume
          image: busybox:1.37
          command: [chown, '999', /data]
          volumeMounts: [{ name: data, mountPath: /data }]
      containers:
        - name: postgres
          image: postgres:17
          securityContext: { runAsUser: 999 }
          env: [{ name: PGDATA, value: /data/db }, { name: TZ, value: UTC0 }]
          command:
            - sh
            - -ec
            - |
              if [ ! -d "$PGDATA" ]; then
                initdb --username shop --auth scram-sha-256 --pwfile /secret/password
                echo 'host all all all scram-sha-256' >> "$PGDATA/pg_hba.conf"
              fi
              exec postgres -h '*' -k /tmp
          readinessProbe: { tcpSocket: { port: 5432 }, periodSeconds: 2 }
          volumeMounts: [{ name: data, mountPath: /data }, { name: secret, mountPath: /secret }]
      volumes: [{ name: secret, secret: { secretName: database } }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
