apiVersion: example.com/v1
kind: Banner
metadata:
  name: shop
  annotations: { windlass.dev/wave: '-1' }
spec:
  text: {{ quote .Values.banner }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: shop }
data:
  page: |
    #!/bin/sh
    if body=$(cat /banner/text "/work/$PAGE"); then code=200; else code=500; fi
    echo $code >> /work/responses
    printf 'Status: %s\r\n\r\n%s\n' $code "$body"
  metrics: |
    #!/bin/sh
    printf 'Content-Type: text/plain; version=0.0.4\r\n\r\n'
    for code in 200 500; do echo "shop_responses_total{code=\"$code\"} $(grep -c $code /work/responses)"; done
---
apiVersion: v1
kind: Service
metadata: { name: shop }
spec:
  selector: { app: shop }
  ports: [{ port: 80, targetPort: 8080 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: shop }
spec:
  selector: { matchLabels: { app: shop } }
  template:
    metadata:
      labels: { app: shop }
      annotations:
        banner: {{ quote .Values.banner }}
    spec:
      terminationGracePeriodSeconds: 1
      initContainers:
        - name: read-the-catalogue
          image: postgres:17
          env: [{ name: PGPASSWORD, valueFrom: { secretKeyRef: { name: database, key: password } } }]
          command:
            - sh
            - -c
            - |
              touch /work/responses
              until psql -h "$DATABASE_SERVICE_HOST" -U shop -d postgres -At -o /work/catalogue \
                -c "SELECT ': rope and chain'"; do sleep 1; done
          volumeMounts: [{ name: work, mountPath: /work }]
      containers:
        - name: server
          image: busybox:1.37
          command: [httpd, -f, -p, '8080', -h, /www]
          env:
            - name: PAGE
              value: {{ quote .Values.page }}
          readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 2 }
          volumeMounts:
            - { name: work, mountPath: /work }
            - { name: scripts, mountPath: /www/cgi-bin }
            - { name: banner, mountPath: /banner }
        - name: customers
          image: busybox:1.37
          command: [sh, -c, 'while sleep 1; do wget -qO- 127.0.0.1:8080/cgi-bin/page; done']
      volumes:
        - { name: work, emptyDir: {} }
        - { name: scripts, configMap: { name: shop, defaultMode: 493 } }
        - { name: banner, configMap: { name: banner-shop, optional: true } }
