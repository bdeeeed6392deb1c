apiVersion: v1
kind: ConfigMap
metadata: { name: web }
data: { API_URL: 'http://api', CURRENCY: EUR }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 3000 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  replicas: 2
  selector: { matchLabels: { app: web } }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: web
          image: localhost/shop/web:1.0
          ports: [{ containerPort: 3000 }]
          envFrom: [{ configMapRef: { name: web } }]
