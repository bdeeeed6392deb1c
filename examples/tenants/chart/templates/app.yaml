{{- $namespace := print "tenant-" .Values.tenant.name }}
apiVersion: v1
kind: Service
metadata:
  name: app
  namespace: {{ $namespace }}
  annotations:
    output.windlass.dev/url: http://app.{{ $namespace }}.svc
spec:
  selector: { app: app }
  ports: [{ port: 80, targetPort: 8080 }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  namespace: {{ $namespace }}
spec:
  replicas: {{ .Values.tenant.replicas }}
  selector: { matchLabels: { app: app } }
  template:
    metadata: { labels: { app: app } }
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: {{ printf "%s:%s" .Values.app.image .Values.tenant.version | quote }}
          command: [sh, -c, 'echo "Welcome, $COMPANY" > /tmp/index.html; exec httpd -f -p 8080 -h /tmp']
          env:
            - name: COMPANY
              value: {{ quote .Values.company }}
            - { name: PGHOST, value: database }
            - { name: PGPASSWORD, valueFrom: { secretKeyRef: { name: database, key: password } } }
          readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 2 }
