apiVersion: apps/v1
kind: Deployment
metadata:
  name: docs
  labels:
    app.kubernetes.io/name: docs
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: docs
  template:
    metadata:
      labels:
        app.kubernetes.io/name: docs
    spec:
      containers:
        - name: docs
          image: nginx:1.27-alpine
          envFrom:
            - configMapRef:
                name: docs
          ports:
            - name: http
              containerPort: 80
---
apiVersion: v1
kind: Service
metadata:
  name: docs
  labels:
    app.kubernetes.io/name: docs
spec:
  selector:
    app.kubernetes.io/name: docs
  ports:
    - port: 80
      targetPort: http
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: docs
  labels:
    app.kubernetes.io/name: docs
data:
  GREETING: hello
