version: 1
name: orders
sources:
  - workloads:
      - kind: ConfigMap
        metadata: { name: settings }
        data: { log_level: info }

      # A Deployment and its Service.
      - preset: enterprise
        name: api
        image: example.com/orders/api:1.4.2
        replicas: 2
        container:
          env:
            - name: LOG_LEVEL
              valueFrom: { configMapKeyRef: { name: settings, key: log_level } }
        # The preset asks for nodes labelled workload-type=provisioning. This lets it run on any.
        pod: { nodeSelector: null }

      # The selector, the strategy and the probe's timings are filled in.
      - kind: Deployment
        metadata: { name: mailer }
        spec:
          template:
            spec:
              containers:
                - name: mailer
                  image: example.com/orders/mailer:1.4.2
                  livenessProbe: { exec: { command: [mailer, ping] } }
                  volumeMounts: [{ name: settings, mountPath: /etc/mailer, readOnly: true }]
              volumes: [{ name: settings, configMap: { name: settings } }]
environments:
  dev: { namespace: orders-dev }
